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

/** One of the periods in which a subscription's use is limited, such as `five_hour`. */
const usageWindowSchema = z.object({ name: z.string(), usedPercent: z.number(), resetsAt: z.string() });
export type UsageWindow = z.infer<typeof usageWindowSchema>;

/** `extraUsage` is true while the agent goes on past a limit, and is billed for it. */
export const subscriptionSchema = z.object({ windows: z.array(usageWindowSchema), extraUsage: z.boolean() });
export type Subscription = z.infer<typeof subscriptionSchema>;
