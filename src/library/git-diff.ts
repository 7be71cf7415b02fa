import { describeChange } from "../core/feedback/diff";
import type { Diff, GitChange } from "../types/git";
import type { GitDiff } from "./types/data";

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
