import { maskedLine } from "../text/redact";
import type { LoopSettings } from "../types/settings";

export type Reviewer =
  | { command: string }
  /** `workersArgs` is empty unless the same agent does the work. A null `model` is the worker's, or the agent's default. */
  | { agent: LoopSettings["agent"]; model: string | null; workersArgs: string[] };

/** Null when there is no review. An agent command cannot be started read-only, so it is never its own reviewer. */
export function reviewerOf(settings: LoopSettings): Reviewer | null {
  const { review, runChecks, reviewer, reviewModel, reviewCommand, agentCommand } = settings;
  if (!review || !runChecks) return null;
  if (reviewCommand !== null) return { command: reviewCommand };
  if (agentCommand !== null && reviewer === null && reviewModel === null) return null;
  const agent = reviewer ?? settings.agent;
  const isWorker = agentCommand === null && agent === settings.agent;
  return { agent, model: reviewModel, workersArgs: isWorker ? settings.agentArgs : [] };
}

export function nameOf(reviewer: Reviewer): string {
  if ("command" in reviewer) return maskedLine(reviewer.command, 200);
  return reviewer.model === null ? reviewer.agent : `${reviewer.agent} (${maskedLine(reviewer.model, 80)})`;
}

/** Lines for the start message. */
export function describeReview(settings: LoopSettings): string[] {
  const reviewer = reviewerOf(settings);
  if (reviewer === null) return [];
  const who = "command" in reviewer ? `\`${nameOf(reviewer)}\`` : `a fresh, read-only ${nameOf(reviewer)}`;
  return [`Review: ${who} holds the work against the task before it is done. --no-review turns that off.`];
}
