import * as z from "zod/mini";
import { DEFAULT_MAX_ITERATIONS, DEFAULT_PROMISE } from "./settings";
import { taskContextSchema } from "./state";

export type { RalphState } from "./state";

export const configSchema = z.object({
  prompt: z.string().check(z.regex(/\S/, "expected a task, not an empty text")),
  /** Null runs to the limit. */
  completionPromise: z._default(z.nullable(z.string().check(z.regex(/\S/, "expected some text"))), DEFAULT_PROMISE),
  /** 0 is unlimited. */
  maxIterations: z._default(z.int().check(z.gte(0)), DEFAULT_MAX_ITERATIONS),
  notebookUrl: z.optional(z.string()),
  taskContext: z.optional(taskContextSchema),
});
export type RalphConfig = z.input<typeof configSchema>;

export type IterationVerdict = "continue" | "complete" | "exceeded";
export type IterationResult = IterationVerdict;
