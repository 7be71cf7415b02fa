import * as z from "zod/mini";
import { testCountsSchema } from "./checks";
import { usageSchema } from "./usage";

/** One row of a plan's table, as status and reports show it. */
export const taskRowSchema = z.object({
  id: z.string(),
  title: z.string(),
  /** `held` waits on a task that was skipped or failed. */
  status: z.enum(["open", "running", "done", "failed", "skipped", "held"]),
  /** The folders of the loops that worked on it, oldest first, relative to the plan's own folder. */
  loops: z.array(z.string()),
  iterations: z.number(),
  durationMs: z.number(),
  usage: z.nullable(usageSchema),
  tests: z.nullable(testCountsSchema),
  commit: z.nullable(z.string()),
  summary: z.string(),
});
export type TaskRow = z.infer<typeof taskRowSchema>;
