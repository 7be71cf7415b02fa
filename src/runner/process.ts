import { setMaxListeners } from "node:events";
import type { Ending } from "../core/budgets";
import { EXIT_CODES, EXIT_KIND } from "../core/endings";
import { elapsedMs, withHeartbeat } from "../core/lifecycle";
import { closeLoop, runOnEnd, whatIsMissing } from "../execution/end";
import { type LoggedEvent, type RunEvent, stamped } from "../execution/events";
import type { Loop } from "../execution/loop";
import type { Started } from "../execution/start";
import { endingOf, type Supervision } from "../execution/supervise";
import { plural, sentence } from "../text/text";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { EventLog } from "./event-log";
import { Mailroom } from "./inbox";
import { endLeftoverAgents, Presence } from "./registry";

const TICK_MS = 200;
const HEARTBEAT_MS = 5000;

export interface HostedRun {
  root: string;
  resumed: boolean;
  /** Starts or resumes the loop that owns the name. What it throws, `hostRun` throws. */
  begin(signal: AbortSignal): Promise<Started>;
  /** Ends that loop, or returns soon after the signal has aborted. What it throws ends the loop as an error. */
  work(started: Started, supervision: Supervision): Promise<unknown>;
  /** Sees each event that is logged. */
  onEvent(event: LoggedEvent): void;
}

/** Makes this process the home of a named run: pid file, registry entry, inbox, event log, heartbeat and signals. */
export async function hostRun(run: HostedRun): Promise<RalphState> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const restoreSignals = cancelOnSignals((ending) => stop.abort(ending));
  try {
    const leftovers = await endLeftoverAgents(run.root);
    const started = await run.begin(stop.signal);
    return await new Host(run, started, stop).serve([...started.notices, ...leftovers]);
  } finally {
    restoreSignals();
  }
}

class Host {
  private readonly loop: Loop;
  private readonly log: EventLog;
  private readonly presence: Presence;
  private readonly mailroom: Mailroom;
  /** As last read, for when the file is lost. */
  private state: RalphState;
  private notifying: Promise<void> = Promise.resolve();

  constructor(
    private readonly run: HostedRun,
    private readonly started: Started,
    private readonly stop: AbortController,
  ) {
    this.loop = started.loop;
    this.state = started.state;
    this.log = new EventLog(this.loop.dir);
    this.presence = new Presence(this.loop, this.state);
    this.mailroom = new Mailroom(this.loop, { emit: this.emit, stop: (ending) => stop.abort(ending) });
  }

  async serve(notices: string[]): Promise<RalphState> {
    const timers = [
      setInterval(() => this.guarded(() => this.tick()), TICK_MS),
      setInterval(() => this.guarded(() => this.beat()), HEARTBEAT_MS),
    ];
    this.guarded(() => this.presence.arrive());
    const { name, id } = this.state;
    this.emit({ type: "started", name, id, pid: process.pid, resumed: this.run.resumed, notices });
    const { signal } = this.stop;
    const { emit, mailroom } = this;
    await this.run
      .work(this.started, { signal, emit, notes: mailroom, isPaused: () => mailroom.isPaused })
      .catch((error) => this.fail(error));
    for (const timer of timers) clearInterval(timer);
    return this.close(endingOf(signal));
  }

  private readonly emit = (event: RunEvent): void => {
    const logged = stamped(event);
    this.guarded(() => this.log.append(logged));
    this.guarded(() => this.follow(event));
    this.run.onEvent(logged);
  };

  /** Keeps what other processes read in step with the work. */
  private follow(event: RunEvent): void {
    if (event.type === "turn_started" && event.pid !== null) this.presence.agentStarted(event.pid);
    if (event.type === "turn_started" && this.state.wait) this.setWait(null);
    if (event.type === "turn_ended" && event.pid !== null) this.presence.agentEnded(event.pid);
    if (event.type === "iteration") this.remember(this.loop.store.require());
    if (event.type !== "waiting") return;
    this.setWait({ detail: event.detail, until: event.until });
    if (event.attempt > 1) return;
    const reason = event.cause === "rate_limit" ? "rate_limit" : "api_error";
    this.notifying = runOnEnd(this.loop.store, this.state, { reason, detail: event.detail }).catch((error) =>
      this.emit({ type: "warning", text: `Could not run --on-end: ${messageOf(error)}` }),
    );
  }

  private setWait(wait: RalphState["wait"]): void {
    this.state = this.loop.store.change((state) => ({ ...state, wait }));
  }

  private tick(): void {
    const missing = whatIsMissing(this.loop);
    if (missing) this.stop.abort(missing);
    else this.mailroom.sort();
  }

  private beat(): void {
    const isOurs = (state: RalphState): boolean => state.active && state.process?.pid === process.pid;
    const state = this.loop.store.change((current) => (isOurs(current) ? withHeartbeat(current, Date.now()) : current));
    if (isOurs(state)) this.remember(state);
    else this.stop.abort(state.end ?? undefined);
  }

  private remember(state: RalphState): void {
    this.state = state;
    this.presence.beat(state);
  }

  /** A run that can no longer keep its records, as on a full disk, ends in good order. */
  private guarded(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): void {
    this.stop.abort(whatIsMissing(this.loop) ?? { reason: "error", detail: sentence(messageOf(error)) });
  }

  private async close(ending: Ending): Promise<RalphState> {
    const { state, notices, message } = await closeLoop(this.loop, this.state, ending);
    await this.notifying;
    const { reason, detail } = state.end ?? ending;
    const unread = this.mailroom.pending().length;
    if (unread > 0) notices.push(`Kept in the inbox for a resume: ${plural(unread, "note")}.`);
    for (const text of notices) this.emit({ type: "warning", text });
    this.guarded(() => this.presence.leave(EXIT_KIND[reason] === "error" ? detail : null));
    const totals = { iterations: state.iteration, elapsedMs: elapsedMs(state, Date.now()), usage: state.usage };
    this.emit({ type: "ended", reason, message, ...totals });
    this.log.close();
    return state;
  }
}

const CAUSES = {
  SIGINT: "Cancelled with Ctrl+C.",
  SIGTERM: "Cancelled by SIGTERM.",
  SIGHUP: "Cancelled, as its terminal was closed.",
} as const;

/** Longer than ending an agent takes. Wrappers such as npm pass a signal on, so it often comes twice at once. */
const PATIENCE_MS = 5000;

/** Turns the signals that would kill this process into a cancel. Returns the way to undo that. */
export function cancelOnSignals(cancel: (ending: Ending) => void): () => void {
  let firstAt: number | undefined;
  const hasTerminal = process.stdout.isTTY || process.stderr.isTTY;
  const handle = (signal: keyof typeof CAUSES): void => {
    // Node undoes what `nohup` arranges, so that is done again here.
    if (signal === "SIGHUP" && !hasTerminal) return;
    firstAt ??= Date.now();
    if (signal === "SIGINT" && Date.now() - firstAt > PATIENCE_MS) process.exit(EXIT_CODES.cancelled);
    cancel({ reason: "cancelled", detail: CAUSES[signal] });
  };
  for (const signal of Object.keys(CAUSES)) process.on(signal, handle);
  return () => {
    for (const signal of Object.keys(CAUSES)) process.off(signal, handle);
  };
}
