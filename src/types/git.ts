export interface GitChange {
  /** Relative to the project root, with forward slashes. */
  path: string;
  /** Set for a renamed file. */
  oldPath?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  additions: number;
  deletions: number;
  /** The file's hunks, from the first `@@` on. Empty when `omitted` is set or only its name or mode changed. */
  patch: string;
  /** Why the content is not shown. `overflow` means that the diff as a whole was too large. */
  omitted?: "lockfile" | "binary" | "huge" | "secret" | "submodule" | "overflow";
}

export interface DiffStats {
  filesChanged: number;
  additions: number;
  deletions: number;
}

export interface Diff {
  changes: GitChange[];
  stats: DiffStats;
}

/** An untracked file that is kept out of every snapshot. */
export interface LeftOutFile {
  path: string;
  why: "secret" | "huge" | "repository" | "unreadable";
}

export interface Snapshot {
  tree: string;
  leftOut: LeftOutFile[];
}
