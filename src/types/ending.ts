import * as z from "zod/mini";
import { trackedErrorSchema } from "./errors";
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
  detail: z.string(),
  at: z.string(),
  /** The escalation report, relative to the project root. Its JSON twin lies beside it. */
  reportPath: z._default(z.nullable(z.string()), null),
});
export type End = z.infer<typeof endSchema>;

/** Why a loop stops. The state stores it as `end`, with its time and report. */
export type Ending = Pick<End, "reason" | "detail">;

export const ESCALATION_VERSION = 1;

export const escalationSchema = z.object({
  version: z.literal(ESCALATION_VERSION),
  loopId: z.string(),
  name: z.string(),
  createdAt: z.string(),
  reason: z.enum(END_REASONS),
  summary: z.string(),
  task: z.string(),
  iterations: z.number(),
  attempts: z.array(
    z.object({ iteration: z.number(), summary: z.string(), filesChanged: z.number(), errorCount: z.number() }),
  ),
  lastErrors: z.array(trackedErrorSchema),
  branch: z.optional(z.string()),
  checkpointCommit: z.nullable(z.string()),
  bestIteration: z.nullable(z.number()),
  usage: usageSchema,
  proof: z.optional(proofSchema),
  nextSteps: z.array(z.object({ why: z.string(), command: z.string() })),
});
export type Escalation = z.infer<typeof escalationSchema>;
