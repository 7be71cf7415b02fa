import { shellQuote } from "../text/text";
import type { RalphState } from "../types/state";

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
