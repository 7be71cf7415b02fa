import type { Check, CheckResult } from "./checks";
import type { ReportedError } from "./errors";
import type { Diff } from "./git";
import type { GitProgress } from "./state";

export interface Claims {
  promised: boolean;
  /** The agent's reason for giving up. */
  blocked: string | null;
  /** The message had a tag that did not count. */
  passedOver: boolean;
}

/** What a turn did to the files. */
export interface TreeTurn {
  from: string;
  to: string;
  diff: Diff;
  /** Its checkpoint. */
  commit: string;
  git: GitProgress;
  notices: string[];
}

/** All that the engine finds out about a turn. The decision is a pure function of this and the state. */
export interface Findings {
  claims: Claims;
  summary: string;
  /** Null outside git, as are `git` and `signature`. */
  tree: TreeTurn | null;
  /** As `tree.git`, with what the checks wrote. */
  git: GitProgress | null;
  signature: string | null;
  /** In git, whether the agent changed a file. Outside it, whether it used a tool. */
  acted: boolean;
  branchCommit: string | null;
  checks: Check[];
  checksFoundLate: boolean;
  results: CheckResult[];
  checkErrors: ReportedError[];
  /** Reasons, other than the checks, why the work does not count as done. */
  objections: ReportedError[];
  green: boolean;
  /** Files that fail a check although the loop has not changed them. */
  untouchedFailures: string | null;
}
