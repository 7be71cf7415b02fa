import * as z from "zod/mini";
import { boolean, nullableNumber, number, text } from "./fields";

export const usageSchema = z.object({
  /** Input that was not read from or written to the cache. */
  inputTokens: number,
  outputTokens: number,
  cacheReadTokens: number,
  cacheWriteTokens: number,
  /** Null when the agent reports no cost: unknown is not zero. */
  costUsd: nullableNumber,
});
export type Usage = z.infer<typeof usageSchema>;

/** One of the periods in which a subscription's use is limited, such as `five_hour`. */
const usageWindowSchema = z.object({ name: text, usedPercent: number, resetsAt: text });
export type UsageWindow = z.infer<typeof usageWindowSchema>;

/** `extraUsage` is true while the agent goes on past a limit, and is billed for it. */
export const subscriptionSchema = z.object({ windows: z.array(usageWindowSchema), extraUsage: boolean });
export type Subscription = z.infer<typeof subscriptionSchema>;
