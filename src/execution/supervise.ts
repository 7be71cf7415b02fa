import { type Ending, spentBudget } from "../core/budgets";
import { CANCELLED, elapsedMs } from "../core/lifecycle";
import type { RalphState } from "../types/state";
import type { Note } from "../types/turn";
import type { Emit } from "./events";
import type { LoopStore } from "./store";

export interface NoteSource {
  /** Oldest first. It is asked while the state is locked, so it must not write the state. */
  pending(): Note[];
  /** A turn that read these has ended well. */
  remove(notes: Note[]): void;
}

/** What the host of a run gives to each loop that it drives. */
export interface Supervision {
  /** Its reason is a `Ending`: how the loop is to end. */
  signal: AbortSignal;
  emit: Emit;
  notes: NoteSource;
  isPaused(): boolean;
}

export function endingOf({ reason }: AbortSignal): Ending {
  return typeof reason?.detail === "string" ? reason : CANCELLED;
}

const SOONEST_LOOK_MS = 100;
const BUDGET_POLL_MS = 5000;

/** Runs `work` with a signal that also aborts, with the engine's ending, when the loop's time runs out. */
export async function withinBudget<T>(
  { store, state, signal }: { store: LoopStore; state: RalphState; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limited = new AbortController();
  const forward = (): void => limited.abort(signal.reason);
  let timer: NodeJS.Timeout | undefined;
  const look = (current: RalphState): void => {
    const spent = spentBudget(current, Date.now());
    if (spent) limited.abort(spent);
    const left = (current.settings.timeoutMs ?? Infinity) - elapsedMs(current, Date.now());
    // The state is read again, since a pause stops the clock and a resume may move the limit.
    timer = setTimeout(() => look(loadOr(store, current)), Math.max(SOONEST_LOOK_MS, Math.min(left, BUDGET_POLL_MS)));
  };
  signal.addEventListener("abort", forward);
  if (signal.aborted) forward();
  look(state);
  try {
    return await work(limited.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", forward);
  }
}

function loadOr(store: LoopStore, known: RalphState): RalphState {
  try {
    return store.load() ?? known;
  } catch {
    return known; // The host sees the same fault, and ends the run.
  }
}
