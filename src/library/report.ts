import { BEFORE_RESUMING } from "../core/next-steps";
import { END_REASONS, type EndReason, type Escalation } from "../types/ending";
import type { ErrorEntry, EscalationReason, EscalationReport } from "./types/data";

export const isEscalation = (reason: EndReason): reason is EscalationReason =>
  reason !== "complete" && reason !== "cancelled";

export const ESCALATION_REASONS: EscalationReason[] = END_REASONS.filter(isEscalation);

type Known = Pick<EscalationReport, "taskId" | "reason" | "reportPath"> & { lastErrors: ErrorEntry[] };

/** The engine's report in the library's shape. */
export function toReport(escalation: Escalation, known: Known): EscalationReport {
  const { summary, iterations, createdAt, checkpointCommit, nextSteps } = escalation;
  return {
    ...known,
    summary,
    suggestedActions: [
      `${BEFORE_RESUMING[known.reason]}: execute the task again`,
      ...nextSteps.map(({ why, command }) => `${why}: ${command}`),
    ],
    checkpointCommit: checkpointCommit ?? "",
    iterations,
    createdAt,
  };
}
