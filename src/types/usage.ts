import * as z from "zod/mini";

export const usageSchema = z.object({
  /** Input that was not read from or written to the cache. */
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
  /** Null when the agent reports no cost: unknown is not zero. */
  costUsd: z.nullable(z.number()),
});
export type Usage = z.infer<typeof usageSchema>;
