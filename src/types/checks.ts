import * as z from "zod/mini";
import { extractedErrorSchema } from "./errors";

export const checkSchema = z.object({
  /** `check` is a command of no known kind. */
  kind: z.enum(["build", "typecheck", "test", "check", "lint", "review"]),
  command: z.string(),
});
export type Check = z.infer<typeof checkSchema>;

export const testCountsSchema = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type TestCounts = z.infer<typeof testCountsSchema>;

export const checkResultSchema = z.extend(checkSchema, {
  /** `accepted` is a failure that holds only errors from before the loop, under --only-new-failures. */
  status: z.enum(["passed", "accepted", "failed", "timed_out", "skipped"]),
  exitCode: z.nullable(z.number()),
  durationMs: z.number(),
  /** Never empty for a check that failed or timed out. */
  errors: z.array(extractedErrorSchema),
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
