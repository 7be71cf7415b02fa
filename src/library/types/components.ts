import type { ErrorEntry, EscalationReason, EscalationReport, Extensible, GitDiff, IterationTask } from "./data";

export interface IGitDiffContextBuilder {
  /** Between two commits, branches, tags or trees. `to` is HEAD by default. */
  buildDiffContext(from: string, to?: string): Promise<GitDiff>;
  /** A line for each file, and as much of the patches as fits in 10,000 characters. */
  formatDiffForAgent(diff: GitDiff): string;
}

export interface ErrorAggregatorOptions {
  /** Past this many, the least important are dropped, and of those the oldest. Default 50. */
  maxErrors?: number;
}

export interface IErrorContextAggregator {
  /** An error that was added before counts as seen again, even if its line has moved. */
  addErrors(errors: readonly ErrorEntry[]): void;
  /** The most important first. */
  getUniqueErrors(): ErrorEntry[];
  /** The same as text. Empty when there are none. */
  formatErrorsForAgent(): string;
}

export interface RollbackResult {
  /** Holds the files as they were just before the rollback. */
  savedCommit: string;
  filesChanged: number;
}

export interface IIterationCommitHandler {
  /** Commits the work tree's changes on the branch and gives the hash. With no changes, that is HEAD's. */
  commitIteration(taskId: string, iteration: number, message?: string): Promise<string>;
  /** Saves the present files, then restores the iteration's. The branch and the index stay as they are. */
  rollbackToIteration(taskId: string, iteration: number): Promise<RollbackResult>;
  /** Made by `commitIteration` or by `execute`, in any process. Null when there is none. */
  getIterationCommit(taskId: string, iteration: number): string | null;
}

export interface EscalationOptions {
  /** Where reports are saved, absolute or relative to the project. Default `.msw/escalations`. */
  checkpointDir?: string;
  /** Called once the report is saved, and awaited. By default, a line is written to stderr. */
  notify?: (report: EscalationReport) => unknown;
}

/** Whatever you know. An `IterationContext` fits. */
export interface EscalationContext extends Extensible {
  task?: Partial<IterationTask>;
  /** How many iterations were made. Either name will do, as for the errors. */
  iteration?: number;
  iterations?: number;
  lastErrors?: readonly ErrorEntry[];
  previousErrors?: readonly ErrorEntry[];
  errors?: readonly ErrorEntry[];
  /** Why you gave up, in a sentence. */
  summary?: string;
}

export interface IEscalationHandler {
  /** Checkpoints the files, saves a report and notifies. The branch, the index and the files stay as they are. */
  escalate(taskId: string, reason: EscalationReason, context?: EscalationContext): Promise<EscalationReport>;
}
