import { existsSync } from "node:fs";
import type { Agent, FailedCommand } from "../agents/agent";
import { retryTime } from "../agents/failures";
import { addKnownUsage, type Ending, spentBudget } from "../core/budgets";
import { composePrompt } from "../core/feedback/fresh-agent";
import { isoTime, isRunning, paused, resumed } from "../core/lifecycle";
import { errorFrom, readErrors } from "../errors";
import { waitUntil } from "../system/run-process";
import { redactSecrets } from "../text/redact";
import { commandKey, effectiveExitCode } from "../text/shell";
import { oneLine, sentence } from "../text/text";
import { formatDuration } from "../text/units";
import type { ReportedError } from "../types/errors";
import type { Diff } from "../types/git";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import type { Usage } from "../types/usage";
import { endLoop } from "./end";
import { feedbackFor } from "./feedback";
import { readRecentRecords } from "./files";
import { checkLogsDir, type Loop } from "./loop";
import { type SettleControls, settle } from "./settle";
import { endingOf, type Supervision, withinBudget } from "./supervise";
import { type TurnResult, takeTurn } from "./turn";

const ITERATIONS_RECALLED = 5;

export interface Drive extends Supervision, Pick<SettleControls, "commitWhenDone"> {
  agent: Agent;
  objections?: Turn["objections"];
  /** Asked just before each turn. A ending ends the loop in its place. */
  beforeTurn?: () => Ending | null;
}

/** Gives a started loop one fresh agent after another until it ends. When it throws, the loop may still be active. */
export function driveLoop(loop: Loop, drive: Drive): Promise<RalphState> {
  return new Driver(loop, drive).run();
}

class Driver {
  /** The last turn's. Undefined has the engine read it from git. */
  private diff: Diff | null | undefined;
  private limitsInARow = 0;

  constructor(
    private readonly loop: Loop,
    private readonly drive: Drive,
  ) {}

  async run(): Promise<RalphState> {
    const { store } = this.loop;
    const { signal } = this.drive;
    for (;;) {
      await this.sitOutPause();
      const state = store.require();
      if (!state.active || state.id !== this.loop.id) return state;
      const stop = signal.aborted ? endingOf(signal) : spentBudget(state, Date.now());
      const ending = stop ?? this.drive.beforeTurn?.() ?? (await this.iterate(state));
      if (!ending) continue;
      const finished = await endLoop(this.loop, ending);
      for (const text of finished.notices) this.drive.emit({ type: "warning", text });
      return finished.state;
    }
  }

  private async sitOutPause(): Promise<void> {
    const { isPaused, signal } = this.drive;
    if (!isPaused()) return;
    // The host has held its own state. A task of a plan has another, whose clock must stop as well.
    // Either way no turn is in progress now, so the user may roll back.
    this.loop.store.update((state) => {
      const held = paused(state, "Paused with its plan.", Date.now());
      return { ...held, clock: { ...held.clock, turnStartedAt: null } };
    });
    await waitUntil(() => !isPaused(), signal);
    if (signal.aborted) return;
    this.loop.store.update((state) => (state.active && state.hold ? resumed(state, Date.now()) : state));
    this.diff = undefined; // The user may have rolled back.
  }

  /** Gives a ending where the loop must end for a cause that the engine cannot see. */
  private async iterate(state: RalphState): Promise<Ending | null> {
    const result = await this.giveTurn(state);
    if (result.kind === "finished" || result.kind === "timed_out") return this.count(result, state);
    const spent = this.spend(result.usage);
    if (result.kind === "limited") await this.waitOut(result, spent);
    return result.kind === "crashed" || result.kind === "unavailable" ? endingFrom(result) : null;
  }

  private async giveTurn(state: RalphState): Promise<TurnResult> {
    const { loop, drive } = this;
    loop.store.assertTrusted(state);
    const feedback = await feedbackFor(loop, state, { diff: this.diff });
    for (const text of feedback.notices) drive.emit({ type: "warning", text });
    const notesInPrompt = drive.notes.pending();
    const earlier = readRecentRecords(loop.dir, state.iteration, ITERATIONS_RECALLED);
    const prompt = composePrompt({ notes: notesInPrompt, feedback: feedback.text, earlier });
    // From a worktree, the logs that the feedback names lie outside the agent's folder.
    const logsDir = state.workDir !== null && existsSync(checkLogsDir(loop)) ? checkLogsDir(loop) : undefined;
    return withinBudget({ store: loop.store, state, signal: drive.signal }, (signal) =>
      takeTurn({ ...drive, signal, state, workDir: loop.workDir, logsDir, prompt, notesInPrompt }),
    );
  }

  private async count(result: CountedResult, before: RalphState): Promise<Ending | null> {
    const { emit, notes, objections, signal } = this.drive;
    this.limitsInARow = 0;
    const turn = turnFrom(result, before, this.loop.workDir);
    if (result.kind === "timed_out") emit({ type: "warning", text: `Iteration ${before.iteration + 1} timed out.` });
    if (turn.deniedTools?.length) emit({ type: "denied", rules: turn.deniedTools });
    const settled = await settle(
      this.loop,
      { ...turn, objections, holdOpen: () => notes.pending().length > 0 },
      {
        signal,
        commitWhenDone: this.drive.commitWhenDone,
        onPhase: (phase) => emit({ type: "phase", phase }),
        onCheck: ({ command }) => emit({ type: "phase", phase: "checks", command }),
      },
    );
    if (settled.kind === "dropped") {
      this.spend(turn.usage);
      return null;
    }
    const { record, state } = settled;
    this.diff = settled.diff;
    emit({ type: "iteration", iteration: record.iteration, maxIterations: state.maxIterations, record });
    for (const text of settled.notices) emit({ type: "notice", text });
    return unmeasuredCost(result, state);
  }

  /** A turn that does not count has still been paid for. */
  private spend(usage: Usage | null): RalphState {
    return this.loop.store.change((state) =>
      usage && state.id === this.loop.id ? { ...state, usage: addKnownUsage(state.usage, usage) } : state,
    );
  }

  private async waitOut(limit: Extract<TurnResult, { kind: "limited" }>, state: RalphState): Promise<void> {
    if (spentBudget(state, Date.now())) return;
    const attempt = ++this.limitsInARow;
    const until = retryTime({ resetAt: limit.resetAt, attempt, now: Date.now() });
    const detail = sentence(limit.detail);
    this.drive.emit({ type: "waiting", cause: limit.cause, detail, until: isoTime(until), attempt });
    await withinBudget({ store: this.loop.store, state, signal: this.drive.signal }, (signal) =>
      waitUntil(() => Date.now() >= until, signal),
    );
    // The wait is no part of the next iteration's time.
    this.loop.store.update((current) =>
      isRunning(current) ? { ...current, clock: { ...current.clock, turnStartedAt: isoTime(Date.now()) } } : current,
    );
  }
}

// From what an agent did to what the engine is told.

export type CountedResult = Extract<TurnResult, { kind: "finished" | "timed_out" }>;
type FatalResult = Extract<TurnResult, { kind: "crashed" | "unavailable" }>;

const FAILED_COMMANDS_SHOWN = 5;
const STDERR_SHOWN = 600;

export function turnFrom(result: CountedResult, state: RalphState, workDir: string): Turn {
  const { usedTools, usage } = result;
  if (result.kind === "timed_out") return { finalMessage: "", usedTools, usage, errors: [timeoutError(state)] };
  const errors = result.failedCommands.slice(-FAILED_COMMANDS_SHOWN).flatMap((failed) => errorsOf(failed, workDir));
  return { finalMessage: result.finalMessage, usedTools, usage, errors, deniedTools: result.deniedTools };
}

function timeoutError({ settings }: RalphState): ReportedError {
  const limit = formatDuration(settings.iterationTimeoutMs ?? 0);
  const message = `The turn timed out after ${limit} and was ended. Take smaller steps, and run nothing that does not exit.`;
  return { ...errorFrom({ message }), kind: "agent", source: "--iteration-timeout" };
}

function errorsOf({ command, output }: FailedCommand, cwd: string): ReportedError[] {
  const source = commandKey(command);
  return readErrors(output, { exitCode: effectiveExitCode(command, 1), cwd }).map((error) => ({
    ...error,
    kind: "tool",
    source,
  }));
}

export function endingFrom(result: FatalResult): Ending {
  if (result.kind === "unavailable")
    return { reason: "agent_unavailable", detail: `${sentence(result.detail)} ${result.fix}` };
  const stderr = oneLine(redactSecrets(result.stderr).slice(-STDERR_SHOWN), STDERR_SHOWN);
  return {
    reason: "agent_crashed",
    detail: sentence(`${sentence(result.detail)}${stderr && ` Its stderr ends: ${stderr}`}`),
  };
}

/** A limit that cannot be measured would never end the loop. */
export function unmeasuredCost(result: CountedResult, { settings }: RalphState): Ending | null {
  if (result.kind !== "finished" || settings.maxCostUsd === null || typeof result.usage?.costUsd === "number")
    return null;
  const detail =
    "The agent reports no cost for this model, so --max-cost cannot be kept. Use --max-tokens in its place.";
  return { reason: "error", detail };
}
