import type { ErrorEntry, EscalationReason, EscalationReport, GitDiff, IterationTask } from "./data";
import type { AgentExecutionResult, AgentRunner, ContextManager, QARunner } from "./runners";

export interface FullIteratorConfig {
  projectPath: string;
  /** Claude Code by default. */
  agentRunner?: AgentRunner;
  /** The project's detected checks by default. */
  qaRunner?: QARunner;
  contextManager?: ContextManager;
}

export interface IteratorConfig extends FullIteratorConfig {
  agentRunner: AgentRunner;
  /** With no steps, the agent's own `success` decides. */
  qaRunner?: QARunner;
}

export interface IterationOptions {
  /** Default 20. */
  maxIterations?: number;
  /** Commits each iteration on the current branch, before QA. Default true. */
  commitEachIteration?: boolean;
  /** Default true. */
  includeGitDiff?: boolean;
  /** Default true. */
  includePreviousErrors?: boolean;
  /** Ends the run with a report after this many iterations. Default `maxIterations`. */
  escalateAfter?: number;
  /** For the whole run, without pauses. May be a fraction. Default 60. */
  timeoutMinutes?: number;

  /** Ends the run after this many iterations in a row without progress. Default 0, which is off. */
  stall?: number;
  /** Ends the run once the agent has used this many. No limit by default. */
  maxTokens?: number;
  /** False refuses to finish while tests are deleted, skipped or weakened. Default true. */
  allowTestChanges?: boolean;
  /** Looks up errors that last. Off by default, unless `docs` or `notebookUrl` is set. */
  guidance?: boolean;
  /** Files and folders to search, in place of the README and `docs/`. */
  docs?: readonly string[];
  /** A NotebookLM notebook to ask. */
  notebookUrl?: string;

  /** Does what `abort` does. */
  signal?: AbortSignal;
  /** Not awaited. What it throws becomes a notice of the result. */
  onEvent?: (event: IterationEvent) => void;
}

/** `pending` waits for another task on the same project. `failed` means that `execute` rejected. */
export type IterationState = "pending" | "running" | "paused" | "completed" | "escalated" | "aborted" | "failed";

export type IterationPhase =
  | "starting"
  | "context"
  | "agent"
  | "snapshot"
  | "commit"
  | "build"
  | "lint"
  | "test"
  | "review"
  | "guidance"
  | "waiting"
  | "ended";

export interface IterationStatus {
  taskId: string;
  state: IterationState;
  phase: IterationPhase;
  /** The one in progress, or else the last one. 0 before the first. */
  currentIteration: number;
  /** The lower of `maxIterations` and `escalateAfter`. */
  maxIterations: number;
  /** Without pauses. */
  elapsedMs: number;
}

export interface IterationHistoryEntry {
  /** From 1. */
  iteration: number;
  /** This iteration finished the task. */
  success: boolean;
  agentResult: AgentExecutionResult;
  /** Each step or detected check, in the order of running. */
  qa: { step: string; status: "passed" | "failed" | "skipped"; durationMs: number }[];
  /** The 50 most important errors at its end. */
  errors: ErrorEntry[];
  /** What `getIterationCommit` gives. Absent outside git, as is `stats`. */
  commit?: string;
  stats?: GitDiff["stats"];
  /** An ISO time. */
  startedAt: string;
  durationMs: number;
}

export interface IterationResult {
  taskId: string;
  success: boolean;
  state: "completed" | "escalated" | "aborted";
  reason: "complete" | "cancelled" | EscalationReason;
  /** Why it ended, in a sentence. */
  summary: string;
  /** The iterations that finished. One that an abort or the time-out cut short is not counted. */
  iterations: number;
  /** The branch's commit after the last iteration. Absent with `commitEachIteration: false`, or if none got that far. */
  finalCommit?: string;
  /** Present when `state` is `escalated`. */
  escalationReport?: EscalationReport;
  history: IterationHistoryEntry[];
  tokensUsed: number;
  /** Without pauses. */
  durationMs: number;
  /** What the CLI would have printed along the way. */
  notices: string[];
}

/** `end` comes last, unless `execute` rejects. */
export type IterationEvent = { taskId: string } & (
  | { type: "iteration_start"; iteration: number }
  | { type: "phase"; iteration: number; phase: IterationPhase }
  | { type: "iteration_end"; iteration: number; entry: IterationHistoryEntry }
  | { type: "paused" | "resumed" }
  | { type: "notice"; message: string }
  | { type: "end"; result: IterationResult }
);

/** A task that was never executed gives a RalphError, `not_found`. Controlling one that has ended does nothing. */
export interface IRalphStyleIterator {
  /** Repeats agent, commit and QA until all is green or a limit is reached. Tasks on one project take turns. */
  execute(task: IterationTask, options?: IterationOptions): Promise<IterationResult>;
  /** Stops the clock at once. The iteration in progress finishes, and the next one waits. */
  pause(taskId: string): Promise<void>;
  resume(taskId: string): Promise<void>;
  /** Resolves once the run has ended. */
  abort(taskId: string): Promise<void>;
  getStatus(taskId: string): IterationStatus;
}
