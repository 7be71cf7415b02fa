import { plural, shellQuote } from "../text/text";
import type { EndReason, Escalation } from "../types/ending";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import { flagsForMoreBudget } from "./budgets";

type Addressed = Pick<RalphState, "driver" | "name">;

/** What the user types to reach this loop: `/ralph-resume` in Claude Code, `ralph resume NAME` elsewhere. */
export function commandFor(
  loop: Addressed,
  verb: "status" | "pause" | "resume" | "stop" | "report" | "rollback",
): string {
  if (loop.driver !== "plugin") return `ralph ${verb} ${loop.name}`;
  return `/ralph-${verb === "stop" ? "cancel" : verb}`;
}

/** `label` is an iteration, or the name of a saved state. The tasks of a plan are reached through git itself. */
export function rollbackCommand(loop: Addressed, checkpoint: { label: number | string; commit: string }): string {
  if (loop.driver === "plan") return `git restore --source=${checkpoint.commit.slice(0, 12)} --worktree -- .`;
  return `${commandFor(loop, "rollback")} ${checkpoint.label}`;
}

/** The arguments that let Claude Code use what it was denied. */
export function flagsAllowing(rules: string[]): string {
  return `-- --allowedTools ${rules.map(shellQuote).join(" ")}`;
}

export function diffCommand({ from, to }: { from: string; to: string }): string {
  return `git diff ${from.slice(0, 12)} ${to.slice(0, 12)}`;
}

export type NextStep = Escalation["nextSteps"][number];

const RAISE_THE_LIMIT = "Raise the limit and go on";
export const BEFORE_RESUMING: Record<EndReason, string | null> = {
  complete: null,
  cancelled: "Go on from where it stopped",
  max_iterations: RAISE_THE_LIMIT,
  timeout: RAISE_THE_LIMIT,
  max_tokens: RAISE_THE_LIMIT,
  max_cost: RAISE_THE_LIMIT,
  stalled: "Give the agent a hint or a smaller task, then go on",
  repeated_errors: "Fix or explain the error that will not go away, then go on",
  blocked: "Give the agent what it is missing, then go on",
  permission_denied: "Allow the denied tools, then go on",
  agent_unavailable: "Fix the cause named above, then go on",
  agent_crashed: "Check the agent's set-up, then go on",
  error: "Fix the cause named above, then go on",
};

/** Resumes the loop, with more of whatever it has run out of. */
export function resumeCommand(state: RalphState, now: number): string {
  const allowing = state.end?.reason === "permission_denied" ? [flagsAllowing(state.deniedTools)] : [];
  return [commandFor(state, "resume"), ...flagsForMoreBudget(state, now), ...allowing].join(" ");
}

export type Scored = Pick<IterationRecord, "iteration" | "errorCount" | "checks" | "commit">;

/** The one with the fewest errors, and the later of equals. Checks that did not run hide errors, and rank it lower. */
export function bestIteration<T extends Scored>(records: readonly T[]): T | null {
  const checksRun = (record: T): number => record.checks.filter((check) => check.status !== "skipped").length;
  const ranked = records.toSorted(
    (a, b) => checksRun(b) - checksRun(a) || a.errorCount - b.errorCount || b.iteration - a.iteration,
  );
  return ranked[0] ?? null;
}

/** What to do about a loop that has ended, as commands to paste. */
export function nextSteps(state: RalphState, best: Scored | null): NextStep[] {
  if (!state.end) return [];
  const steps: NextStep[] = [];
  const why = BEFORE_RESUMING[state.end.reason];
  // Only the program that ran a library loop can run it again.
  if (why && state.driver !== "library") steps.push({ why, command: resumeCommand(state, Date.parse(state.end.at)) });
  const failing = state.lastChecks?.results.find((result) => result.logPath && /failed|timed_out/.test(result.status));
  if (why && failing) {
    const command =
      state.workDir === null ? failing.command : `(cd ${shellQuote(state.workDir)} && ${failing.command})`;
    steps.push({ why: "See the failure for yourself", command });
  }
  if (why && best?.commit && best.iteration < state.iteration) {
    steps.push({
      why: `Go back to iteration ${best.iteration}, which had ${plural(best.errorCount, "error")}`,
      command: rollbackCommand(state, { label: best.iteration, commit: best.commit }),
    });
  }
  if (state.git) {
    const command = diffCommand({ from: state.git.startTree, to: state.git.lastCommit });
    steps.push({ why: "Review everything that the loop changed", command });
  }
  if (steps.length === 0) steps.push({ why: "Read what each iteration did", command: commandFor(state, "report") });
  return steps;
}
