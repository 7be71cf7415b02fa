import { commandFor } from "../core/commands";
import { bestIteration, type NextStep, nextSteps, resumeCommand } from "../core/next-steps";
import type { Condition, FoundLoop } from "../execution/catalog";
import { readRecords } from "../execution/records";
import type { RalphState } from "../types/state";
import { safeCommand } from "./safe-text";

export const watchCommand = ({ name }: RalphState): string => `ralph watch ${name}`;

/** What to type next, in whatever condition the loop is. The first step is the likeliest. */
export function adviceFor(found: FoundLoop, condition: Condition, now: number): NextStep[] {
  return stepsFor(found, condition, now).map(({ why, command }) => ({ why, command: safeCommand(command) }));
}

function stepsFor({ store, state }: FoundLoop, { kind }: Condition, now: number): NextStep[] {
  const report = { why: "Read what each iteration did", command: commandFor(state, "report") };
  // A state that came with a clone names commands that nobody here chose.
  if (!store.isTrusted(state))
    return [{ ...report, why: "It was not started in this checkout, so it is only to read" }];
  if (kind === "ended") {
    const records = state.end?.reason === "complete" ? [] : readRecords(store.dirOf(state));
    const steps = nextSteps(state, bestIteration(records));
    return [...steps.filter(({ command }) => command !== report.command), report];
  }
  const stop = { why: "End it", command: commandFor(state, "stop") };
  if (kind === "running") return [{ why: "Follow it in a terminal", command: watchCommand(state) }, stop];
  if (state.driver === "library") return [report];
  return [{ why: "Go on from where it stopped", command: resumeCommand(state, now) }, stop];
}
