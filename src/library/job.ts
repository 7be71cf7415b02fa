import type { TrackedError } from "../types/errors";
import type { RunControl } from "./control";
import { toEntry } from "./error-entries";
import type { RunOptions } from "./options";
import type { Progress } from "./progress";
import type { QASteps } from "./qa";
import type { ErrorEntry, IterationTask } from "./types/data";
import type { ContextManager, StepContext } from "./types/runners";
import type { Worker } from "./worker";

/** One call of `execute`: what every step of the driver works on. */
export interface Job {
  root: string;
  task: IterationTask;
  options: RunOptions;
  worker: Worker;
  /** Null for the project's detected checks. */
  qa: QASteps | null;
  contextManager: ContextManager | undefined;
  control: RunControl;
  progress: Progress;
}

export function stepContext({ task, root, progress, control }: Job): StepContext {
  return { task, iteration: progress.iteration, projectPath: root, signal: control.signal };
}

export function entriesFor({ qa }: Job, errors: TrackedError[]): ErrorEntry[] {
  return errors.map((error) => toEntry(error, qa?.given.get(error.fingerprint)));
}
