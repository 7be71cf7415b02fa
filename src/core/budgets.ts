import { plural } from "../text/text";
import { formatCost, formatCount, formatDuration } from "../text/units";
import type { Ending } from "../types/ending";
import type { RalphState } from "../types/state";
import { elapsedMs } from "./lifecycle";
import { totalTokens } from "./usage";

export type Verdict = Pick<Ending, "reason" | "detail">;

export function iterationsSpent({ iteration, maxIterations }: RalphState): Verdict | null {
  if (maxIterations === 0 || iteration < maxIterations) return null;
  return { reason: "max_iterations", detail: `Reached the limit of ${plural(maxIterations, "iteration")}.` };
}

/** The first limit that the loop has reached. */
export function spentBudget(state: RalphState, now: number): Verdict | null {
  const { timeoutMs, maxTokens, maxCostUsd } = state.settings;
  const tokens = state.usage ? totalTokens(state.usage) : 0;
  const cost = state.usage?.costUsd ?? 0;
  const iterations = iterationsSpent(state);
  if (iterations) return iterations;
  if (timeoutMs !== null && elapsedMs(state, now) >= timeoutMs) {
    return { reason: "timeout", detail: `Reached the time limit of ${formatDuration(timeoutMs)}.` };
  }
  if (maxTokens !== null && tokens >= maxTokens) {
    return {
      reason: "max_tokens",
      detail: `Used ${formatCount(tokens)} tokens; the limit is ${formatCount(maxTokens)}.`,
    };
  }
  if (maxCostUsd !== null && cost >= maxCostUsd) {
    return { reason: "max_cost", detail: `Spent ${formatCost(cost)}; the limit is ${formatCost(maxCostUsd)}.` };
  }
  return null;
}

/** The flags that would give a loop room again, for each limit that it has reached. */
export function flagsForMoreBudget(state: RalphState, now: number): string[] {
  const { timeoutMs, maxTokens, maxCostUsd } = state.settings;
  const budgets = [
    { flag: "--max-iterations", limit: state.maxIterations || null, used: state.iteration, write: String },
    { flag: "--timeout", limit: timeoutMs, used: elapsedMs(state, now), write: formatDuration },
    { flag: "--max-tokens", limit: maxTokens, used: state.usage ? totalTokens(state.usage) : 0, write: String },
    { flag: "--max-cost", limit: maxCostUsd, used: state.usage?.costUsd ?? 0, write: wholeCents },
  ];
  return budgets.flatMap(({ flag, limit, used, write }) =>
    limit !== null && used >= limit ? [`${flag} ${write(used * 2)}`] : [],
  );
}

function wholeCents(usd: number): string {
  return (Math.ceil(usd * 100) / 100).toFixed(2);
}
