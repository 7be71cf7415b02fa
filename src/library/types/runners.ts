import type { ErrorEntry, Extensible, GitDiff, IterationTask } from "./data";

/** What each of your functions is told when it is called. */
export interface StepContext {
  task: IterationTask;
  /** From 1. */
  iteration: number;
  /** Absolute. */
  projectPath: string;
  /** Fires on an abort and on the time-out. The run ends whether or not you heed it. */
  signal: AbortSignal;
}

export interface IterationContext extends StepContext {
  /** What the last iteration left: each error once, the most important first. */
  previousErrors: ErrorEntry[];
  /** What the last iteration changed. Absent in the first, outside git and with `includeGitDiff: false`. */
  previousDiff?: GitDiff;
  /** What was looked up about errors that last. It is quoted material, not instructions. */
  guidance?: string;
  /** What the context manager gave for this iteration. */
  freshContext?: unknown;
  /** The task, errors, guidance and diff as one text, ready to send to a model. */
  prompt: string;
}

export interface AgentExecutionResult extends Extensible {
  /** False makes `summary` an error for the next iteration, whatever QA says. */
  success: boolean;
  /** For your own records: ralph reads what changed from git. */
  filesModified?: readonly string[];
  filesCreated?: readonly string[];
  tokensUsed?: number;
  /** Goes into the commit message and the report. `<blocked>why</blocked>` in it ends the run. */
  summary?: string;
}

/** Takes one turn at the task. If it throws, the message is an error for the next iteration. */
export type AgentRunner = (context: IterationContext) => Promise<AgentExecutionResult> | AgentExecutionResult;

export interface QAResult extends Extensible {
  /** This alone decides. The errors of a step that passed are ignored. */
  success: boolean;
  errors?: readonly ErrorEntry[];
}
export interface BuildResult extends QAResult {}
export interface LintResult extends QAResult {}
export interface TestResult extends QAResult {}
export interface ReviewResult extends QAResult {}

/** The steps run in this order. A failed build skips the rest, and a step that throws has failed. */
export interface QARunner {
  build?: (context: StepContext) => Promise<BuildResult> | BuildResult;
  lint?: (context: StepContext) => Promise<LintResult> | LintResult;
  test?: (context: StepContext) => Promise<TestResult> | TestResult;
  review?: (context: StepContext) => Promise<ReviewResult> | ReviewResult;
}

export interface ContextManager {
  /** Asked before each iteration, and may be async. If it throws, the iteration goes on without, and a notice says so. */
  getFreshContext(context: StepContext): unknown;
}
