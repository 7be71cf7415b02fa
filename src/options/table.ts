import type { Settings } from "../types/settings";
import { command, dollars, duration, notebook, oneOf, path, promiseText, type ValueKind, wholeNumber } from "./values";

/** `loop` options apply everywhere, `run` options to `ralph run` and `ralph plan`, `plan` options to plans alone. */
export type Scope = "loop" | "run" | "plan";

export interface Option {
  flag: string;
  setting: keyof Settings;
  scope: Scope;
  help: string;
  /** Absent for a switch, which sets `to`. */
  value?: ValueKind;
  to?: boolean | null;
  repeatable?: true;
  /** Its key in a config file, if it has one. */
  key?: string;
  /** A project's config file may be a stranger's, and cannot set this. */
  usersOnly?: true;
  /** A resume can change it. */
  resumable?: true;
  /** What else the flag means, so that it wins over a config file that turns its feature off. */
  implies?: Partial<Settings>;
}

// biome-ignore format: one option a row
export const OPTIONS: readonly Option[] = [
  { flag: "--max-iterations", setting: "maxIterations", key: "maxIterations", scope: "loop", value: wholeNumber(0), resumable: true,
    help: "Turns in all, the first included; 0 is unlimited (default 50)" },
  { flag: "--completion-promise", setting: "completionPromise", key: "completionPromise", scope: "loop", value: promiseText,
    help: "What the agent says when it is done (default DONE)" },
  { flag: "--no-promise", setting: "completionPromise", scope: "loop", to: null,
    help: "Run to the limit, or until every --check passes" },
  { flag: "--prompt-file", setting: "promptFile", scope: "loop", value: path,
    help: "Read the task from this file, afresh each iteration" },

  { flag: "--check", setting: "checks", key: "checks", scope: "loop", value: command, repeatable: true, implies: { runChecks: true },
    help: "A command that must pass; repeatable (default: detected)" },
  { flag: "--no-checks", setting: "runChecks", key: "runChecks", scope: "loop", to: false,
    help: "Run no checks, and believe the promise" },
  { flag: "--check-on", setting: "checkOn", key: "checkOn", scope: "loop", value: oneOf("turn", "promise"), resumable: true,
    help: "Run the checks after each turn (default), or only on a promise" },
  { flag: "--check-timeout", setting: "checkTimeoutMs", key: "checkTimeout", scope: "loop", value: duration, resumable: true,
    help: "Kill a check after this long (default 10m)" },
  { flag: "--only-new-failures", setting: "onlyNewFailures", key: "onlyNewFailures", scope: "loop", to: true,
    help: "Accept the failures that were there before the loop" },
  { flag: "--allow-test-changes", setting: "allowTestChanges", key: "allowTestChanges", scope: "loop", to: true, resumable: true,
    help: "Let the agent delete, skip or weaken tests" },

  { flag: "--stall", setting: "stall", key: "stall", scope: "loop", value: wholeNumber(0), resumable: true,
    help: "End after N idle turns in a row; 0 is off (default 5)" },
  { flag: "--timeout", setting: "timeoutMs", key: "timeout", scope: "loop", value: duration, resumable: true,
    help: "End after this much running time" },
  { flag: "--max-tokens", setting: "maxTokens", key: "maxTokens", scope: "loop", value: wholeNumber(1), resumable: true,
    help: "End after this many tokens, cached ones included" },
  { flag: "--commit", setting: "commit", key: "commit", scope: "loop", to: true,
    help: "Commit each iteration on the current branch" },
  { flag: "--on-end", setting: "onEnd", key: "onEnd", scope: "loop", value: command, usersOnly: true, resumable: true,
    help: "Run this when the loop ends or waits, with JSON on stdin" },

  { flag: "--notebook", setting: "notebookUrl", key: "notebookUrl", scope: "loop", value: notebook, resumable: true, implies: { guidance: true },
    help: "Ask this NotebookLM notebook about errors that last" },
  { flag: "--docs", setting: "docs", key: "docs", scope: "loop", value: path, repeatable: true, implies: { guidance: true },
    help: "Search these docs about them; repeatable (default: README, docs/)" },
  { flag: "--no-guidance", setting: "guidance", key: "guidance", scope: "loop", to: false, resumable: true,
    help: "Look nothing up" },
  { flag: "--max-questions", setting: "maxQuestions", key: "maxQuestions", scope: "loop", value: wholeNumber(0), resumable: true,
    help: "Questions to the notebook in one loop (default 10)" },
  { flag: "--guidance-timeout", setting: "guidanceTimeoutMs", key: "guidanceTimeout", scope: "loop", value: duration, resumable: true,
    help: "Give up on an answer after this long (default 3m)" },

  { flag: "--agent", setting: "agent", key: "agent", scope: "run", value: oneOf("claude", "pi", "codex"), implies: { agentCommand: null },
    help: "The agent to run (default claude)" },
  { flag: "--agent-command", setting: "agentCommand", key: "agentCommand", scope: "run", value: command, usersOnly: true,
    help: "Any program that reads a prompt on stdin" },
  { flag: "--worktree", setting: "worktree", key: "worktree", scope: "run", to: true,
    help: "Work and commit on a branch in a worktree of its own" },
  { flag: "--max-cost", setting: "maxCostUsd", key: "maxCost", scope: "run", value: dollars, resumable: true,
    help: "End after spending this much" },
  { flag: "--iteration-timeout", setting: "iterationTimeoutMs", key: "iterationTimeout", scope: "run", value: duration, resumable: true,
    help: "End a turn after this long, and go on (default: off)" },

  { flag: "--attempts", setting: "attempts", key: "attempts", scope: "plan", value: wholeNumber(1),
    help: "Attempts at each task (default 3)" },
  { flag: "--on-failure", setting: "onFailure", key: "onFailure", scope: "plan", value: oneOf("retry", "skip", "abort"),
    help: "When a task fails (default: ask, or abort with no terminal)" },
  { flag: "--parallel", setting: "parallel", key: "parallel", scope: "plan", value: wholeNumber(1),
    help: "Run up to N independent GSD plans at once (default 1)" },
  { flag: "--setup", setting: "setup", key: "setup", scope: "plan", value: command, usersOnly: true,
    help: "Run this in each new worktree, such as \"npm ci\"" },
];

export function optionsIn(...scopes: Scope[]): Option[] {
  return OPTIONS.filter(({ scope }) => scopes.includes(scope));
}

/** `--max-iterations N` */
export function usageOf({ flag, value }: Pick<Option, "flag" | "value">): string {
  return value ? `${flag} ${value.placeholder}` : flag;
}
