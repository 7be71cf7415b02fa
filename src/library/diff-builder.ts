import { describeChange, formatDiff } from "../core/feedback/diff";
import { shellQuote } from "../text/text";
import type { Diff, GitChange } from "../types/git";
import { checked, projectRoot, requireWorkspace, someText } from "./arguments";
import type { GitDiff, IGitDiffContextBuilder } from "./types";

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

/** @internal */
export function toGitDiff(diff: Diff, { from, to }: { from: string; to: string }): GitDiff {
  return { from, to, diffText: diff.changes.map(asText).join(""), ...diff };
}

function asText(change: GitChange): string {
  const [before, after] = [`a/${change.oldPath ?? change.path}`, `b/${change.path}`];
  const heading = `diff --git ${before} ${after}\n`;
  if (change.patch === "") return `${heading}${describeChange(change)}\n`;
  const side = (path: string, absentWhen: string): string => (change.status === absentWhen ? "/dev/null" : path);
  return `${heading}--- ${side(before, "added")}\n+++ ${side(after, "deleted")}\n${change.patch.replace(/\n?$/, "\n")}`;
}
