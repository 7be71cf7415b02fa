import { notificationSequence } from "../core/announcements";
import { interrupted } from "../core/lifecycle";
import { oneLine } from "../core/text";
import { LoopStore } from "../execution/loop-store";
import type { Answer, HookEvent } from "./host";
import { forgetLoop, isOwner } from "./ownership";

/** ralph itself failed at a stop. Claude is let go, the user is told why, and status will not say "running". */
export function onStopFailure(problem: string, event: HookEvent | null): Answer {
  const next =
    event && holdLoop(problem, event) ? "Once that is fixed, /ralph-resume goes on." : "/ralph-loop starts a new loop.";
  return {
    say: [`Claude was let stop, because the loop cannot go on: ${problem}`, next],
    terminalSequence: notificationSequence(`The loop cannot go on: ${problem}`),
  };
}

/** True when there is a loop to resume. */
function holdLoop(problem: string, event: HookEvent): boolean {
  try {
    forgetLoop(event);
    const store = LoopStore.forPlugin(event.root);
    const hold = { kind: "interrupted" as const, detail: oneLine(problem, 300) };
    const state = store.update((current) => (isOwner(event, current) ? interrupted(current, hold) : current));
    return state !== null && store.isTrusted(state);
  } catch {
    return false; // Most likely the same fault, which the user is being told about.
  }
}
