import { setTimeout as sleep } from "node:timers/promises";
import { spentBudget } from "../core/budgets";
import { elapsedMs } from "../core/lifecycle";
import type { LoopStore } from "../execution/loop-store";
import type { RalphState } from "../types/state";

const POLL_MS = 100;
const FIRST_BACKOFF_MS = 5000;
const LONGEST_BACKOFF_MS = 10 * 60_000;
/** The service's clock is not ours. */
const RESET_MARGIN_MS = 2000;
const BUDGET_POLL_MS = 5000;

/** When to try again after the `attempt`th limit in a row. */
export function retryTime({ resetAt, attempt, now }: { resetAt: number | null; attempt: number; now: number }): number {
  if (resetAt !== null && resetAt > now && attempt === 1) return resetAt + RESET_MARGIN_MS;
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
  return Math.max(now + backoff, (resetAt ?? 0) + RESET_MARGIN_MS);
}

/** It polls, because one long timer would stand still while the machine sleeps. An abort ends the wait. */
export async function waitUntil(isOver: () => boolean, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted && !isOver()) await sleep(POLL_MS);
}

/** Runs `work` with a signal that also aborts, with the engine's verdict, when the loop's time runs out. */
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
    timer = setTimeout(() => look(loadOr(store, current)), Math.max(POLL_MS, Math.min(left, BUDGET_POLL_MS)));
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
