import type { CommitOutcome, CommitRequest } from "../types/git";
import { messageOf, RalphError } from "../types/ralph-error";
import { gitAsUser } from "./as-user";
import { git, tryGit } from "./client";
import { applyEntries, type Entry, entriesBetween, parseEntries, RAW_FORMAT } from "./entries";
import { isOwn } from "./file-kinds";
import { commitMessage } from "./identity";
import { parentsOf, readable, splitFields } from "./names";
import { userIndex, withScratchIndex } from "./private-index";
import { resolveCommit } from "./refs";
import type { Site } from "./site";
import { takeSnapshot, writeTree } from "./snapshot";
import { indexIsFree, whyBusy } from "./status";

/** The commit is made from a scratch index. The user's own is touched only once the commit exists. */
export async function commitChanges(site: Site, request: CommitRequest): Promise<CommitOutcome> {
  const busy = await whyBusy(site);
  if (busy !== null) return { kind: "failed", output: `Nothing was committed. ${busy}` };

  const [snapshot, head] = await Promise.all([takeSnapshot(site), resolveCommit(site.root, "HEAD")]);
  const isWanted = allBut([...request.exclude, ...snapshot.leftOut.map((file) => file.path)]);
  const base = head ?? (await withScratchIndex(site, null, (index) => writeTree(site, index)));
  const entries = (await entriesBetween(site, base, snapshot.tree)).filter(isWanted);
  if (entries.length === 0) return { kind: "nothing" };

  const { ok, output } = await withScratchIndex(site, userIndex(site), async (index) => {
    // Starting from the user's index keeps its file times and its sparse-checkout marks.
    await git({ cwd: site.root, args: ["read-tree", "--reset", base], index });
    await applyEntries(site, entries, index);
    const args = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
    return gitAsUser({ cwd: site.root, args, index, input: commitMessage(request.message), signal: request.signal });
  });
  // Interrupted in its post-commit hook, git has already made the commit.
  const commit = await resolveCommit(site.root, "HEAD");
  if (commit === null || (!ok && commit === head)) return { kind: "failed", output };
  await catchUpUserIndex(site, { commit, isWanted });
  return { kind: "committed", commit };
}

function allBut(paths: string[]): (entry: Entry) => boolean {
  const excluded = new Set(paths.map((path) => path.replace(/\/$/, "")));
  return (entry) => {
    const path = readable(entry.path);
    return !isOwn(path) && ![path, ...parentsOf(path)].some((part) => excluded.has(part));
  };
}

/** Without this, `git status` would show the commit as staged in reverse. */
async function catchUpUserIndex(
  site: Site,
  { commit, isWanted }: { commit: string; isWanted: (entry: Entry) => boolean },
): Promise<void> {
  const args = ["diff-index", "--cached", "-R", "--no-renames", ...RAW_FORMAT, commit, "--", "."];
  const entries = parseEntries(splitFields(await git({ cwd: site.root, args }))).entries.filter(isWanted);
  await indexIsFree(site);
  await applyEntries(site, entries).catch((cause: unknown) => {
    const message = `Commit ${commit} was made, but the index is behind it until you run "git reset".`;
    throw new RalphError("git_failed", `${message} ${messageOf(cause)}`, { cause });
  });
  await tryGit({ cwd: site.root, args: ["update-index", "-q", "--refresh"] });
}
