import * as z from "zod/mini";
import { defaultSettings, type Settings } from "../types/settings";
import { DEFAULT_ITERATION_OPTIONS as DEFAULTS } from "./defaults";
import { aFunction, checked, countFromOne, countFromZero, someText } from "./input";
import type { IterationOptions } from "./types/iterator";

const isSignal = (value: unknown): boolean => typeof (value as AbortSignal | null)?.addEventListener === "function";

const optionsSchema = z.strictObject({
  maxIterations: z._default(countFromOne, DEFAULTS.maxIterations),
  commitEachIteration: z._default(z.boolean(), DEFAULTS.commitEachIteration),
  includeGitDiff: z._default(z.boolean(), DEFAULTS.includeGitDiff),
  includePreviousErrors: z._default(z.boolean(), DEFAULTS.includePreviousErrors),
  escalateAfter: z.optional(countFromOne),
  timeoutMinutes: z._default(z.number().check(z.gt(0)), DEFAULTS.timeoutMinutes),
  stall: z._default(countFromZero, 0),
  maxTokens: z.optional(countFromOne),
  allowTestChanges: z._default(z.boolean(), true),
  guidance: z.optional(z.boolean()),
  docs: z._default(z.array(someText), () => []),
  notebookUrl: z.optional(someText),
  signal: z.optional(z.custom<unknown>(isSignal, "expected an AbortSignal")),
  onEvent: z.optional(aFunction),
});

/** A run's options: the engine's settings, and the few that concern this driver alone. */
export interface RunOptions extends Pick<IterationOptions, "signal" | "onEvent"> {
  settings: Settings;
  includeGitDiff: boolean;
  includePreviousErrors: boolean;
}

export function readOptions(given: IterationOptions): RunOptions {
  const options = checked("options", optionsSchema, given);
  const { maxIterations, escalateAfter = maxIterations, docs, notebookUrl = null } = options;
  return {
    settings: {
      ...defaultSettings(),
      completionPromise: null,
      maxIterations: Math.min(maxIterations, escalateAfter),
      commit: options.commitEachIteration,
      timeoutMs: Math.min(Math.ceil(options.timeoutMinutes * 60_000), Number.MAX_SAFE_INTEGER),
      stall: options.stall,
      maxTokens: options.maxTokens ?? null,
      allowTestChanges: options.allowTestChanges,
      guidance: options.guidance ?? (docs.length > 0 || notebookUrl !== null),
      docs,
      notebookUrl,
    },
    includeGitDiff: options.includeGitDiff,
    includePreviousErrors: options.includePreviousErrors,
    signal: given.signal,
    onEvent: given.onEvent,
  };
}
