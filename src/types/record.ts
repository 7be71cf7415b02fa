import * as z from "zod/mini";
import { END_REASONS } from "./ending";
import { checkResultSchema, trackedErrorSchema } from "./errors";
import { guidanceAnswerSchema } from "./state";
import { usageSchema } from "./usage";

export const RECORD_VERSION = 1;

/** What one iteration did. Every driver leaves the same record, in `iterations/001.json`. */
export const iterationRecordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  /** From 1. */
  iteration: z.number(),
  startedAt: z.string(),
  durationMs: z.number(),
  /** The start of the agent's final message. */
  summary: z.string(),
  /** The message for the next agent, where it is longer than `summary`. */
  handOver: z.optional(z.string()),
  /** Null outside git. `from` and `to` are the trees around this turn, so that its diff can be read again. */
  diff: z.nullable(
    z.object({
      from: z.string(),
      to: z.string(),
      filesChanged: z.number(),
      additions: z.number(),
      deletions: z.number(),
      /** The first few. */
      files: z.array(z.string()),
    }),
  ),
  /** Empty when none ran. Their errors are in `errors`. */
  checks: z.array(z.omit(checkResultSchema, { errors: true })),
  /** The most important errors at the end of the turn; `errorCount` counts them all. */
  errors: z.array(trackedErrorSchema),
  errorCount: z.number(),
  fixedCount: z.number(),
  /** What was looked up after this turn. */
  guidance: z.nullable(guidanceAnswerSchema),
  /** Null when the agent reported none. */
  usage: z.nullable(usageSchema),
  /** The checkpoint under refs/ralph. */
  commit: z.nullable(z.string()),
  /** The commit that --commit made on the branch. */
  branchCommit: z.nullable(z.string()),
  promised: z.boolean(),
  idle: z.boolean(),
  outcome: z.enum(["continue", "paused", ...END_REASONS]),
});
export type IterationRecord = z.infer<typeof iterationRecordSchema>;
