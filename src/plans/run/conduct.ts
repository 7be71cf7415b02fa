import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Verdict } from "../../core/budgets";
import type { Started } from "../../execution/start";
import { type Supervision, verdictOf } from "../../runner/supervision";
import { waitUntil } from "../../system/wait";
import { sentence } from "../../text/text";
import { messageOf } from "../../types/ralph-error";
import type { Plan, Task } from "../plan";
import { readProgress } from "../progress";
import { type Schedule, schedule } from "../schedule";
import { findEarlierLoop } from "./carry-over";
import { type Failure, type Job, newQueue, type PlanRun } from "./context";
import { endPlan, verdictOn } from "./ending";
import { Ledger } from "./ledger";
import { seeThrough } from "./see-through";

/** How long a plan that cannot be read is given, in case it is being saved. */
const SAVING_MS = 500;

/** Starts each task when its turn comes, and ends the plan when nothing more can run. */
export function conduct(
  { loop, notices }: Started,
  run: Supervision & Pick<PlanRun, "agent" | "ask" | "selection" | "load" | "parallel">,
): Promise<void> {
  const stop = new AbortController();
  const signal = AbortSignal.any([run.signal, stop.signal]);
  setMaxListeners(0, signal);
  const told = new Set(notices);
  return new Conductor({
    ...run,
    signal,
    home: loop,
    ledger: new Ledger(loop),
    queues: { worktrees: newQueue(), merges: newQueue(), questions: newQueue() },
    checkOutput: new Map(),
    abort: () => stop.abort({ reason: "cancelled", detail: "Ended with its plan." } satisfies Verdict),
    tellOnce(texts) {
      for (const text of texts) if (!told.has(text) && told.add(text)) run.emit({ type: "notice", text });
    },
  }).conduct();
}

class Conductor {
  /** `inLane` is false for a task that works on the user's own files, and so must be alone. */
  private readonly running = new Map<string, { ended: Promise<void>; inLane: boolean }>();
  private readonly failures = new Map<string, Failure>();
  private readonly skipped: string[] = [];
  private readonly done = new Set<string>();
  /** Why no more tasks start. Those at work may finish. */
  private halt: Verdict | null = null;

  constructor(private readonly run: PlanRun) {}

  async conduct(): Promise<void> {
    const { signal, isPaused } = this.run;
    while (!this.halt && !signal.aborted) {
      await waitUntil(() => !isPaused(), signal);
      if (!signal.aborted) this.haltFor(await this.startWhatMay().catch(asVerdict));
      if (this.running.size > 0) await Promise.race([...this.running.values()].map(({ ended }) => ended));
    }
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
    const verdict = this.halt ?? verdictOf(signal);
    const standings = await this.look().then(
      (seen) => seen.standings,
      () => null,
    );
    await endPlan(this.run, { verdict, standings, failures: this.failures });
  }

  /** The first cause stands. A cancel may only be the effect of one that is still to be reported. */
  private haltFor(verdict: Verdict | null): void {
    if (verdict && (!this.halt || (this.halt.reason === "cancelled" && verdict.reason !== "cancelled")))
      this.halt = verdict;
  }

  private async look(): Promise<Schedule & { plan: Plan }> {
    const { load, selection, parallel, ledger } = this.run;
    const plan = await Promise.resolve()
      .then(load)
      .catch(() => sleep(SAVING_MS).then(load));
    const options = { ...selection, parallel, skipped: this.skipped, running: [...this.running.keys()] };
    const planned = schedule(plan, readProgress(plan), options);
    ledger.list(planned.standings);
    return { ...planned, plan };
  }

  /** Gives a verdict when there is nothing more to start, now or later. */
  private async startWhatMay(): Promise<Verdict | null> {
    const { plan, next, standings } = await this.look();
    if (next.kind === "wait") return null;
    if (next.kind !== "start") return verdictOn(next, { standings, failures: this.failures, run: this.run });
    const again = next.tasks.find(({ id }) => this.done.has(id));
    if (again)
      return { reason: "error", detail: `Task ${again.id} was done, but is open again. Was its summary deleted?` };
    const spent = this.run.ledger.spent();
    if (spent || this.run.signal.aborted) return this.running.size > 0 ? null : spent;
    for (const task of next.tasks) this.startIfFree(plan, task);
    return null;
  }

  private startIfFree(plan: Plan, task: Task): void {
    const { run, running } = this;
    const earlier = findEarlierLoop(run.home, plan, task);
    const inLane = earlier?.inLane ?? run.parallel > 1;
    if ([...running.values()].some((other) => !other.inLane || !inLane)) return;
    const job: Job = { ...run, plan, task, emit: (event) => run.emit({ ...event, task: task.id }) };
    const ended = seeThrough(job, earlier)
      .then((ending) => {
        if (ending.kind === "done") return void this.done.add(task.id);
        this.failures.set(task.id, ending);
        if (ending.kind === "skipped") this.skipped.push(task.id);
        else this.haltFor(ending.verdict);
      })
      .catch((error) => {
        this.haltFor(asVerdict(error));
        run.abort();
      })
      .finally(() => running.delete(task.id));
    running.set(task.id, { ended, inLane });
  }
}

function asVerdict(error: unknown): Verdict {
  return { reason: "error", detail: sentence(messageOf(error)) };
}
