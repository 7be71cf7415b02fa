// The public types are plain on purpose: a consumer's compiler reads them without zod, Node's types or the engine's.

/** Your own fields may stand beside ours. */
export interface Extensible {
  // biome-ignore lint/suspicious/noExplicitAny: with `unknown`, a value whose type is an interface would be refused
  [field: string]: any;
}

export interface IterationTask extends Extensible {
  /** Any text. It names the run and its commits. */
  taskId: string;
  description: string;
  requirements?: readonly string[] | string;
  targetFiles?: readonly string[];
  hints?: readonly string[] | string;
  /** Passed to your agent as it is. It does not change the order in which tasks run. */
  priority?: number | string;
}

export interface ErrorEntry extends Extensible {
  message: string;
  file?: string | null;
  line?: number | null;
  /** Where it is from. Most important first: agent, build, typecheck, test, any other text, lint, review, commit. */
  type?: string;
  /** The aggregator lists a `warning`, and then an `info`, after all the others. */
  severity?: string;
  /** Set by ralph: the same for the same error after lines, timings or addresses have changed. */
  fingerprint?: string;
  /** Set by ralph: how many times it has been reported. 1 is new. */
  seen?: number;
}

export interface GitChange {
  /** Relative to the project, with forward slashes. */
  path: string;
  /** Set for a renamed file. */
  oldPath?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  additions: number;
  deletions: number;
  /** The file's hunks, from the first `@@` on. */
  patch?: string;
  /** Why the content is not shown. `overflow` means that the diff as a whole was too large. */
  omitted?: "lockfile" | "binary" | "huge" | "secret" | "submodule" | "overflow";
}

export interface GitDiff {
  /** The two revisions that were compared. */
  from?: string;
  to?: string;
  /** A unified diff to read, not to apply: it only names the files whose content is `omitted`. */
  diffText: string;
  changes: GitChange[];
  stats: { filesChanged: number; additions: number; deletions: number };
}

export type EscalationReason =
  | "max_iterations"
  | "timeout"
  | "max_tokens"
  | "max_cost"
  | "stalled"
  | "repeated_errors"
  | "blocked"
  | "permission_denied"
  | "agent_unavailable"
  | "agent_crashed"
  | "error";

/** What a person needs to take over a task. */
export interface EscalationReport {
  taskId: string;
  reason: EscalationReason;
  summary: string;
  suggestedActions: string[];
  /** A commit under `refs/ralph/` with the files as they were left. Empty outside git. */
  checkpointCommit: string;
  lastErrors: ErrorEntry[];
  /** The iterations that finished. */
  iterations: number;
  /** An ISO time. */
  createdAt: string;
  /** The report as Markdown, with its JSON twin beside it. Absent when it could not be written. */
  reportPath?: string;
}
