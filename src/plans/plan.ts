import type { TaskContext } from "../types/state";

/** Where a plan is. `path` is absolute: a file, or GSD's folder. */
export interface PlanSource {
  root: string;
  path: string;
}

/**
 * What the plan's own files say of a task.
 * `halted` was stopped on purpose, and `held` depends on such a task. `gap` is old and was never finished.
 */
export type TaskState = "open" | "done" | "superseded" | "halted" | "held" | "gap" | "needs_person";

export interface Task {
  id: string;
  /** Finds the task's progress when an edit has changed its id. */
  key: string;
  title: string;
  state: TaskState;
  /** A sentence on why it is in that state, where that is not plain. */
  reason: string | null;
  /** Identifies the tick or summary that says it is done. */
  doneMark: string | null;
  dependsOn: string[];
  filesModified: string[];
  /** Null outside GSD. */
  gsd: GsdDetails | null;
}

export interface GsdDetails {
  phase: string;
  wave: number | null;
  /** Without `depends_on`, only the wave or the order says what must come first. */
  statesDependencies: boolean;
  /** Why a person is needed, in whatever state the plan is. */
  person: string | null;
  /** A gap only because the position has passed it, so naming an earlier start opens it. */
  onlyBeforePosition: boolean;
  /** Relative to the project's root. The first summary is the one to write; any of them counts. */
  planFile: string;
  summaryFiles: string[];
}

export interface Objection {
  /** Written for the agent. */
  message: string;
  /** The agent has said that it cannot go on, so another attempt is of no use. */
  blocked: boolean;
}

export interface TaskPrompt {
  prompt: string;
  taskContext: TaskContext;
}

export interface Aftermath {
  /** Files that were changed and want committing, relative to the project's root. */
  changedFiles: string[];
  notices: string[];
}

/** A plan as its files were when it was loaded. `workDir` is the project's root, or its place in a worktree. */
export interface PlanContents {
  /** In the order that they run one at a time. */
  tasks: Task[];
  warnings: string[];
  /** Where the plan itself says that work stands. */
  position: string | null;
  /** Tells apart plans that follow each other at one path and use the same ids. Each has its own progress. */
  edition?: string;
  /** Files that every task would edit, relative to the project's root. A task in a worktree must leave them. */
  sharedFiles?: string[];
  /** Files and folders that stay out of a task's commit, though git does not ignore them. */
  neverCommitted?: string[];
  promptFor(task: Task, workDir: string): TaskPrompt;
  /** What, besides the promise and the checks, keeps a task from being done. Reads the files afresh. */
  objectionsTo(task: Task, workDir: string): Objection[];
  /** Call once a finished task's work is in the project's root, and never twice at once. */
  afterTask(task: Task): Promise<Aftermath>;
}

export interface PlanFormat {
  name: "gsd" | "prd" | "checklist";
  recognises(path: string): boolean;
  load(source: PlanSource): PlanContents;
}

export interface Plan extends PlanSource, PlanContents {
  format: PlanFormat["name"];
}
