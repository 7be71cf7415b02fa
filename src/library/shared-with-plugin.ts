import { extractErrors as extract } from "../errors";
import { IterationTracker as Tracker } from "../execution/iteration-tracker";
import type { EscalationReason } from "./types/data";

// The engine's own class and function, under plain types that show only what is promised to stay.
// The compiler checks the assignments, so the two cannot drift apart.

export interface TaskContext {
  phase?: string;
  planId?: string;
  description?: string;
}

export interface RalphConfig {
  prompt: string;
  /** Default `DONE`. Null runs to the limit. */
  completionPromise?: string | null;
  /** Default 50. 0 is unlimited. */
  maxIterations?: number;
  notebookUrl?: string;
  taskContext?: TaskContext;
}

/** The stable fields of `.msw/ralph-state.json`. Times are ISO times. */
export interface RalphState {
  version: number;
  id: string;
  active: boolean;
  prompt: string;
  completionPromise: string | null;
  /** Turns finished. */
  iteration: number;
  maxIterations: number;
  startedAt: string;
  lastHeartbeat: string;
  lastError: string | null;
  notebookLmGuidance: string | null;
  /** Fingerprints of the errors that were asked about. */
  queriedErrors: string[];
  taskContext: TaskContext | null;
  /** Null while the loop is active. */
  end: { reason: "complete" | "cancelled" | EscalationReason; detail: string; at: string } | null;
}

/** The state of a project's `/ralph-loop`. Synchronous; writes are locked and atomic. */
export interface IterationTracker {
  readonly statePath: string;
  /** Starts a loop at iteration 0, in place of any other. The next conversation that stops in the project adopts it. */
  init(config: RalphConfig): RalphState;
  /** Null when there is no state file. Throws a RalphError when it is corrupt or from a newer version. */
  load(): RalphState | null;
  /** Counts a turn. Gives `exceeded` on reaching the limit, which ends the loop, and `complete` once it has ended. */
  increment(): "continue" | "complete" | "exceeded";
  recordError(error: string): void;
  recordGuidance(guidance: string): void;
  addQueriedError(fingerprint: string): void;
  heartbeat(): void;
  /** True when the last heartbeat is over an hour old. */
  isStale(): boolean;
  /** Ends the loop. The file stays, with `active: false`. */
  reset(): void;
}

export const IterationTracker: new (projectDir: string) => IterationTracker = Tracker;

export interface ExtractedError {
  /** Null when the tool printed no location. */
  file: string | null;
  line: number | null;
  /** At most 1,000 characters, with the failing test's name. */
  message: string;
  /** The same for the same error after lines, timings, addresses or temporary paths have changed. */
  fingerprint: string;
}

export interface ExtractOptions {
  /** Left out or null, it is unknown, and only what is surely a failure is reported. */
  exitCode?: number | null;
  /** The folder that the command ran in. Paths inside it are made relative to it. */
  cwd?: string;
}

/** The errors in a command's output: none when it passed, and at least one when it failed. */
export const extractErrors: (output: string, options?: ExtractOptions) => ExtractedError[] = extract;
