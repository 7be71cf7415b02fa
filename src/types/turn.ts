import type { Check, CheckResult } from "./checks";
import type { ReportedError } from "./errors";
import type { Usage } from "./usage";

/** What a driver tells the engine when its agent has had a turn. */
export interface Turn {
  /** The agent's last message: the only place where a promise counts. */
  finalMessage: string;
  usedTools: boolean;
  usage: Usage | null;
  /** Shown in the feedback, but no bar to finishing. */
  errors?: ReportedError[];
  /** The same, from commands that were not run again in this turn, and so no sign of going in circles. */
  earlierErrors?: ReportedError[];
  /** Asked when the turn claims to be done. Each one is shown, and refuses the claim. */
  objections?: () => ReportedError[];
  /** Asked at the last moment. True keeps a finished loop going, as for a note that the agent has not seen. */
  holdOpen?: () => boolean;
  /** Each a permission rule that would allow what was denied, such as `Bash(npm install:*)`. */
  deniedTools?: string[];
}

export interface CheckRequest {
  checks: Check[];
  /** Counts from 1; 0 is the run before the first turn. */
  iteration: number;
  signal: AbortSignal | undefined;
}

/** Runs the checks in order. A failure is a result, not an exception. After an abort it returns what it has. */
export type CheckRunner = (request: CheckRequest) => Promise<CheckResult[]>;

export type SettlePhase = "snapshot" | "commit" | "checks" | "guidance";
