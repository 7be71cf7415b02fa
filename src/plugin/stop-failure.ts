import { existsSync } from "node:fs";
import { notificationSequence } from "../core/announcements";
import { interrupted } from "../core/lifecycle";
import { LoopStore } from "../execution/loop-store";
import { oneLine } from "../text/text";
import type { Answer, HookEvent } from "./host";
import { forgetLoop, isOwner } from "./ownership";

/** ralph itself failed at a stop. Claude is let go, the user is told why, and status will not say "running". */
export function onStopFailure(problem: string, event: HookEvent | null): Answer {
  const store = LoopStore.forPlugin(event?.root ?? process.env.CLAUDE_PROJECT_DIR ?? process.cwd());
  if (event) holdLoop(store, problem, event);
  return {
    say: [`Claude was let stop, because the loop cannot go on: ${problem}`, ...nextStep(store)],
    terminalSequence: notificationSequence(`The loop cannot go on: ${problem}`),
  };
}

/** A state that is there and cannot be run has a problem that names its own cure. */
function nextStep(store: LoopStore): string[] {
  if (store.canResume()) return ["Once that is fixed, /ralph-resume goes on."];
  return existsSync(store.statePath) ? [] : ["/ralph-loop starts a new loop."];
}

function holdLoop(store: LoopStore, problem: string, event: HookEvent): void {
  try {
    forgetLoop(event);
    const hold = { kind: "interrupted" as const, detail: oneLine(problem, 300) };
    store.update((current) => (isOwner(event, current) ? interrupted(current, hold) : current));
  } catch {
    // Most likely the same fault, which the user is being told about.
  }
}
