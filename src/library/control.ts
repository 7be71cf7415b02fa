import { type Ending, spentBudget } from "../core/budgets";
import { CANCELLED, elapsedMs, paused, resumed, withHeartbeat } from "../core/lifecycle";
import type { Loop } from "../execution/loop";
import type { LoopStore } from "../execution/store";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";

const LOOK_EVERY_MS = 500;
const BEAT_EVERY_MS = 30_000;

/**
 * Pause, abort and the time limit of one run. They may be asked for before its loop exists. From then on this keeps
 * in step with the state file, so that `ralph status` shows a pause and `ralph stop` reaches the run.
 */
export class RunControl {
  /** Why the run must end; null while it may go on. */
  ending: Ending | null = null;
  isPaused = false;
  readonly #aborter = new AbortController();
  readonly #onPauseChange: (isPaused: boolean) => void;
  #loop: Loop | null = null;
  /** As last read or written here. */
  #known: RalphState | null = null;
  #timer: NodeJS.Timeout | undefined;
  #wake = (): void => {};

  constructor(onPauseChange: (isPaused: boolean) => void) {
    this.#onPauseChange = onPauseChange;
  }

  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  get elapsedMs(): number {
    return this.#known ? elapsedMs(this.#known, Date.now()) : 0;
  }

  watch(loop: Loop): void {
    this.#loop = loop;
    this.look();
  }

  /** Leaves no timer behind. */
  unwatch(): void {
    this.#loop = null;
    clearTimeout(this.#timer);
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused || this.ending) return;
    this.isPaused = isPaused;
    this.look();
    this.#wake();
    this.#onPauseChange(isPaused);
  }

  stop(ending: Ending): void {
    this.ending ??= ending;
    this.unwatch();
    const name = this.ending.reason === "timeout" ? "TimeoutError" : "AbortError";
    this.#aborter.abort(new DOMException(this.ending.detail, name));
    this.#wake();
  }

  /** Settles when the next iteration may start, or the run must end. */
  async whilePaused(): Promise<void> {
    while (this.isPaused && !this.ending) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** A pause holds back the next iteration, not the ending on this one. The next look puts the hold back. */
  liftHoldForDecision(): void {
    if (this.#loop && this.isPaused) this.#known = this.#loop.store.change((state) => withHold(state, false));
  }

  /** Brings the state file up to date, and stops the run if its time is up or its loop has been ended. */
  look(): void {
    clearTimeout(this.#timer);
    if (!this.#loop) return;
    try {
      const { store, id } = this.#loop;
      const found = store.require();
      this.#known = found;
      if (!found.active || found.id !== id) this.stop(CANCELLED);
      else this.#keepTime(this.#record(store, found));
    } catch (error) {
      this.stop({ reason: "error", detail: messageOf(error) });
    }
  }

  /** Writes the pause, and a heartbeat when one is due. */
  #record(store: LoopStore, found: RalphState): RalphState {
    const beatIsDue = Date.now() - Date.parse(found.lastHeartbeat) > BEAT_EVERY_MS;
    if ((found.hold !== null) === this.isPaused && !beatIsDue) return found;
    this.#known = store.change((state) => withHeartbeat(withHold(state, this.isPaused), Date.now()));
    return this.#known;
  }

  #keepTime(state: RalphState): void {
    const spent = this.isPaused ? null : spentBudget(state, Date.now());
    const timeLeft = this.isPaused ? Infinity : (state.settings.timeoutMs ?? Infinity) - this.elapsedMs;
    if (spent) this.stop(spent);
    else this.#timer = setTimeout(() => this.look(), Math.max(0, Math.min(LOOK_EVERY_MS, timeLeft)));
  }
}

function withHold(state: RalphState, isHeld: boolean): RalphState {
  if (isHeld) return paused(state, "Paused by the program that runs it.", Date.now());
  if (state.hold === null) return state;
  const running = resumed(state, Date.now());
  // The iteration in progress went on through the pause.
  const turnStartedAt = state.clock.turnStartedAt ?? running.clock.turnStartedAt;
  return { ...running, clock: { ...running.clock, turnStartedAt } };
}
