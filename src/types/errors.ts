import * as z from "zod/mini";

export const extractedErrorSchema = z.object({
  /** Relative to the project where it lies inside it; null when the tool printed no location. */
  file: z.nullable(z.string()),
  line: z.nullable(z.number()),
  /** At most 1,000 characters, with the failing test's name. */
  message: z.string(),
  /** The same for the same error after lines, timings, addresses or temporary paths have changed. */
  fingerprint: z.string(),
});
export type ExtractedError = z.infer<typeof extractedErrorSchema>;

/** Most important first: feedback lists errors in this order. */
export const ERROR_KINDS = [
  "agent",
  "build",
  "typecheck",
  "test",
  "check",
  "lint",
  "review",
  "commit",
  "tool",
] as const;

export const reportedErrorSchema = z.extend(extractedErrorSchema, {
  kind: z.enum(ERROR_KINDS),
  /** The command or step that reported it. */
  source: z.string(),
});
export type ReportedError = z.infer<typeof reportedErrorSchema>;

export const trackedErrorSchema = z.extend(reportedErrorSchema, {
  /** Turns in a row that ended with this error; 1 is new. */
  seen: z.number(),
  /** It had been fixed earlier in the loop. */
  cameBack: z.boolean(),
});
export type TrackedError = z.infer<typeof trackedErrorSchema>;
