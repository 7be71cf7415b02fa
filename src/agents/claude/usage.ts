import { addUsage, NO_USAGE } from "../../core/usage";
import type { Usage } from "../../types/usage";
import { asAmount, asObject, asObjects, type Json } from "../json";

/** A message is sent once for each of its blocks, and those of subagents come in between. */
const REMEMBERED_MESSAGES = 64;

/** A result has the totals so far, subagents included. Messages stand in for it when a turn is cut short. */
export class UsageMeter {
  total: Usage | null = null;
  private counted: unknown[] = [];

  message({ id, usage }: Json): void {
    if (this.counted.includes(id)) return;
    this.counted = [id, ...this.counted.slice(0, REMEMBERED_MESSAGES)];
    const counts = asObject(usage);
    this.total = addUsage(this.total ?? NO_USAGE, {
      inputTokens: asAmount(counts.input_tokens),
      outputTokens: asAmount(counts.output_tokens),
      cacheReadTokens: asAmount(counts.cache_read_input_tokens),
      cacheWriteTokens: asAmount(counts.cache_creation_input_tokens),
      costUsd: null,
    });
  }

  result({ modelUsage, total_cost_usd: cost }: Json): void {
    const models = asObjects(Object.values(asObject(modelUsage))).map((counts) => ({
      inputTokens: asAmount(counts.inputTokens),
      outputTokens: asAmount(counts.outputTokens),
      cacheReadTokens: asAmount(counts.cacheReadInputTokens),
      cacheWriteTokens: asAmount(counts.cacheCreationInputTokens),
      costUsd: null,
    }));
    if (models.length > 0) this.total = { ...models.reduce(addUsage, NO_USAGE), costUsd: asAmount(cost) || null };
  }
}
