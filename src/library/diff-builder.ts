import { formatDiff } from "../core/feedback/diff";
import { shellQuote } from "../text/text";
import { toGitDiff } from "./git-diff";
import { checked, projectRoot, someText } from "./input";
import { requireWorkspace } from "./task";
import type { IGitDiffContextBuilder } from "./types/components";
import type { GitDiff } from "./types/data";

const ROOM = 10_000;

/** Reads diffs as the loop does: whatever the user's git settings, and without secrets, lock files or binaries. */
export class GitDiffContextBuilder implements IGitDiffContextBuilder {
  readonly #root: string;

  constructor(projectPath: string) {
    this.#root = projectRoot(projectPath);
  }

  async buildDiffContext(from: string, to = "HEAD"): Promise<GitDiff> {
    const span = { from: checked("from", someText, from), to: checked("to", someText, to) };
    return toGitDiff(await requireWorkspace(this.#root, "diff").diff(from, to), span);
  }

  formatDiffForAgent({ from, to, changes, stats }: GitDiff): string {
    const command = from && to ? `git diff ${shellQuote(from)} ${shellQuote(to)}` : null;
    const withPatches = changes.map((change) => ({ ...change, patch: change.patch ?? "" }));
    return formatDiff({ changes: withPatches, stats }, { room: ROOM, command });
  }
}

export function createGitDiffContextBuilder(projectPath: string): GitDiffContextBuilder {
  return new GitDiffContextBuilder(projectPath);
}
