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

const detailedErrorSchema = z.extend(extractedErrorSchema, {
  /** What the message starts with, such as the failing test's name. It is no part of the error's cause. */
  title: z.optional(z.string()),
  /** What follows the title, where the message lost some of it: the lines that differ, or that are not covered. */
  excerpt: z.optional(z.string()),
  /** Whether its check reported it before the first turn. Absent when that is not known. */
  atStart: z.optional(z.boolean()),
});
export type DetailedError = z.infer<typeof detailedErrorSchema>;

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

export const reportedErrorSchema = z.extend(detailedErrorSchema, {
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
  /** How many more errors of its cause there were than the state keeps. */
  dropped: z.optional(z.number()),
});
export type TrackedError = z.infer<typeof trackedErrorSchema>;

export const checkSchema = z.object({
  /** `check` is a command of no known kind. */
  kind: z.enum(["build", "typecheck", "test", "check", "lint", "review"]),
  command: z.string(),
  /** For a detected check that the project may never have kept green: what fails at the start does not count. */
  onlyNewFailures: z.optional(z.literal(true)),
});
export type Check = z.infer<typeof checkSchema>;

export const testCountsSchema = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type TestCounts = z.infer<typeof testCountsSchema>;

export const checkResultSchema = z.extend(checkSchema, {
  /** `accepted` is a failure that holds only errors from before the loop. */
  status: z.enum(["passed", "accepted", "failed", "timed_out", "skipped"]),
  exitCode: z.nullable(z.number()),
  durationMs: z.number(),
  /** Never empty for a check that failed or timed out. */
  errors: z.array(detailedErrorSchema),
  /** The command gave up at a failure, so more errors may follow. */
  stoppedEarly: z.optional(z.boolean()),
  /** The program that it needs, and that is not installed. */
  missing: z.optional(z.string()),
  /** The full output, relative to the folder that the check ran in. */
  logPath: z.nullable(z.string()),
  tests: z.nullable(testCountsSchema),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

/** One file at the start of the loop and now; null where it did not exist. */
export interface FileVersions {
  path: string;
  before: string | null;
  after: string | null;
}

export interface Weakening {
  file: string;
  /** One sentence that names the test or script and what happened to it. */
  message: string;
}
