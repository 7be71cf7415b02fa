import * as z from "zod/mini";
import { trackedErrorSchema } from "./errors";
import { nullableNumber, nullableText, number, optionalText, text, textOrNull } from "./fields";
import { proofSchema } from "./proof";
import { usageSchema } from "./usage";

/** Every way in which a loop ends. `core/endings.ts` says what each means. */
export const END_REASONS = [
  "complete",
  "cancelled",
  "max_iterations",
  "timeout",
  "max_tokens",
  "max_cost",
  "stalled",
  "repeated_errors",
  "blocked",
  "permission_denied",
  /** The checks pass, and what still stands against the work is for a person to judge. */
  "needs_review",
  /** HEAD is not where the loop left it: on another branch, or in a rebase or merge. */
  "head_moved",
  /** A plan has run all that it could, without the tasks that it was told to skip. */
  "tasks_skipped",
  /** Signed out, out of credit or out of context: what waiting cannot fix. */
  "agent_unavailable",
  "agent_crashed",
  "error",
] as const;
export type EndReason = (typeof END_REASONS)[number];

export const endSchema = z.object({
  reason: z.enum(END_REASONS),
  /** A sentence for the user. */
  detail: text,
  at: text,
  /** The escalation report, relative to the project root. Its JSON twin lies beside it. */
  reportPath: textOrNull,
});
export type End = z.infer<typeof endSchema>;

/** Why a loop stops. The state stores it as `end`, with its time and report. */
export type Ending = Pick<End, "reason" | "detail">;

export const ESCALATION_VERSION = 1;

/** Lazy, because ralph only writes the file. */
export const escalationSchema = z.lazy(() =>
  z.object({
    version: z.literal(ESCALATION_VERSION),
    loopId: text,
    name: text,
    createdAt: text,
    reason: z.enum(END_REASONS),
    summary: text,
    task: text,
    iterations: number,
    attempts: z.array(z.object({ iteration: number, summary: text, filesChanged: number, errorCount: number })),
    lastErrors: z.array(trackedErrorSchema),
    branch: optionalText,
    checkpointCommit: nullableText,
    bestIteration: nullableNumber,
    usage: usageSchema,
    proof: z.optional(proofSchema),
    nextSteps: z.array(z.object({ why: text, command: text })),
  }),
);
export type Escalation = z.infer<typeof escalationSchema>;
