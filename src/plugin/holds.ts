import { interrupted, isStale } from "../core/lifecycle";
import { resumeCommand } from "../core/next-steps";
import type { LoopStore } from "../execution/loop-store";
import type { Hold, RalphState } from "../types/state";

export function staleHold(state: RalphState): Hold | null {
  return isStale(state, Date.now())
    ? { kind: "interrupted", detail: "It showed no sign of life for over an hour." }
    : null;
}

/** Stops the loop where it is, and gives the line that tells the user how to go on. */
export function interrupt(store: LoopStore, hold: Hold): string {
  return describeHold(store.change((state) => interrupted(state, hold)));
}

export function describeHold(state: RalphState): string {
  const what = state.hold?.kind === "paused" ? "paused" : "interrupted";
  return `The loop is ${what}. ${state.hold?.detail ?? ""} To go on: ${resumeCommand(state, Date.now())}`;
}
