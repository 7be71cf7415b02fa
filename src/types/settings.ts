import * as z from "zod/mini";
import { orNull, texts } from "./fields";

const optionalNumber = orNull(z.number());
const optionalText = orNull(z.string());

export const AGENT_NAMES = ["claude", "pi", "codex"] as const;

export const mcpServerSchema = z.strictObject({
  command: z.string(),
  args: z.optional(z.array(z.string())),
  env: z.optional(z.record(z.string(), z.string())),
});
export type McpServer = z.infer<typeof mcpServerSchema>;

/**
 * A loop's settings as they are stored. `options/table.ts` says how users write them.
 * A default here is what an older state without that field means, and seals rely on it, so it never changes.
 */
export const loopSettingsSchema = z.object({
  /** Absolute. */
  promptFile: optionalText,
  /** The commands that the user named; with none, they are detected. */
  checks: texts,
  runChecks: z._default(z.boolean(), true),
  checkOn: z._default(z.enum(["turn", "promise"]), "turn"),
  checkTimeoutMs: z._default(z.number(), 600_000),
  baseline: z._default(z.boolean(), false),
  onlyNewFailures: z._default(z.boolean(), false),
  allowTestChanges: z._default(z.boolean(), false),
  /** 0 is off. */
  stall: z._default(z.number(), 5),
  timeoutMs: optionalNumber,
  maxTokens: optionalNumber,
  backgroundWaitMs: z._default(z.number(), 600_000),
  commit: z._default(z.boolean(), false),
  onEnd: optionalText,

  /** Off in a stored loop that knows nothing of it. `resolveSettings` turns it on for a new one. */
  review: z._default(z.boolean(), false),
  /** Null is the agent that does the work. */
  reviewer: z._default(z.nullable(z.enum(AGENT_NAMES)), null),
  reviewModel: optionalText,
  /** Takes the place of `reviewer`. */
  reviewCommand: optionalText,
  reviewRounds: z._default(z.number(), 3),
  reviewTimeoutMs: z._default(z.number(), 600_000),

  guidance: z._default(z.boolean(), true),
  notebookUrl: optionalText,
  docs: texts,
  maxQuestions: z._default(z.number(), 10),
  guidanceTimeoutMs: z._default(z.number(), 180_000),
  notebookMcp: z._default(z.nullable(mcpServerSchema), null),

  agent: z._default(z.enum(AGENT_NAMES), "claude"),
  /** Takes the place of `agent`. */
  agentCommand: optionalText,
  agentArgs: texts,
  worktree: z._default(z.boolean(), false),
  sandbox: z._default(z.boolean(), false),
  allowHosts: texts,
  /** Absolute. */
  allowWrite: texts,
  maxCostUsd: optionalNumber,
  iterationTimeoutMs: optionalNumber,
  /** Null is 2 for a run, and 0 for a plan unless it retries on failure. */
  crashRetries: optionalNumber,
  /** In percent of a subscription's window. */
  maxUsage: optionalNumber,

  attempts: z._default(z.number(), 3),
  /** Null asks at a terminal, and aborts without one. */
  onFailure: z._default(z.nullable(z.enum(["retry", "skip", "abort"])), null),
  parallel: z._default(z.number(), 1),
  serialChecks: z._default(z.boolean(), false),
  setup: optionalText,
  /** Whether a plan commits each task. `commit` is about each iteration. */
  commitTasks: z._default(z.boolean(), true),
  tick: z._default(z.boolean(), false),
});
export type LoopSettings = z.infer<typeof loopSettingsSchema>;

/** Everything that options can set. The state file keeps these two at its top level. */
export interface Settings extends LoopSettings {
  /** 0 is unlimited. */
  maxIterations: number;
  /** Null runs to the limit, or until the checks that the user named pass. */
  completionPromise: string | null;
}

export const DEFAULT_MAX_ITERATIONS = 50;
export const DEFAULT_PROMISE = "DONE";

/** For a new loop. */
export function defaultSettings(): Settings {
  return {
    ...loopSettingsSchema.parse({}),
    baseline: true,
    maxIterations: DEFAULT_MAX_ITERATIONS,
    completionPromise: DEFAULT_PROMISE,
  };
}
