import { join } from "node:path";
import type { Verdict } from "../core/budgets";
import { CANCELLED } from "../core/lifecycle";
import { totalTokens } from "../core/usage";
import { buildEscalation } from "../execution/escalation";
import type { Loop } from "../execution/loop";
import { readRecords } from "../execution/records";
import type { CheckResult } from "../types/checks";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import { entriesFor, type Job } from "./job";
import { isEscalation, toReport } from "./report";
import type { IterationHistoryEntry, IterationResult } from "./types/iterator";
import type { AgentExecutionResult } from "./types/runners";

const QA_STATUS: Record<CheckResult["status"], IterationHistoryEntry["qa"][number]["status"]> = {
  passed: "passed",
  accepted: "passed",
  failed: "failed",
  timed_out: "failed",
  skipped: "skipped",
};

export function historyEntry(
  job: Job,
  {
    record,
    agentResult,
    commit,
  }: { record: IterationRecord; agentResult: AgentExecutionResult; commit: string | null },
): IterationHistoryEntry {
  const { iteration, startedAt, durationMs, diff } = record;
  return {
    iteration,
    success: record.outcome === "complete",
    agentResult,
    qa: record.checks.map((check) => ({
      step: job.qa ? check.kind : check.command,
      status: QA_STATUS[check.status],
      durationMs: check.durationMs,
    })),
    errors: entriesFor(job, record.errors),
    ...(commit !== null && { commit }),
    ...(diff && { stats: { filesChanged: diff.filesChanged, additions: diff.additions, deletions: diff.deletions } }),
    startedAt,
    durationMs,
  };
}

export function resultOf(job: Job, loop: Loop, state: RalphState): IterationResult {
  const { end } = state;
  // The loop was stopped from outside, and another has taken its place.
  if (state.id !== loop.id || !end) return bareResult(job, CANCELLED);
  const result = {
    ...bareResult(job, end),
    tokensUsed: state.usage ? totalTokens(state.usage) : 0,
    durationMs: state.clock.spentMs,
  };
  if (!isEscalation(end.reason)) return result;
  const escalationReport = toReport(buildEscalation(state, end, readRecords(loop.dir)), {
    taskId: job.task.taskId,
    reason: end.reason,
    lastErrors: entriesFor(job, state.errors),
    ...(end.reportPath !== null && { reportPath: join(job.root, end.reportPath) }),
  });
  return { ...result, escalationReport };
}

/** All that is known without a loop's state, as for a run that was aborted before it began. */
export function bareResult({ task, progress }: Job, { reason, detail }: Verdict): IterationResult {
  return {
    taskId: task.taskId,
    success: reason === "complete",
    state: isEscalation(reason) ? "escalated" : reason === "complete" ? "completed" : "aborted",
    reason,
    summary: detail,
    iterations: progress.history.length,
    ...(progress.lastCommit !== undefined && { finalCommit: progress.lastCommit }),
    history: progress.history,
    tokensUsed: 0,
    durationMs: 0,
    notices: progress.notices,
  };
}
