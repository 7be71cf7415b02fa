import { isMidTurn } from "../core/lifecycle";
import { ownerOf } from "../core/next-steps";
import { isGreen } from "../core/proof";
import { errorFrom } from "../errors/entries";
import type { Workspace } from "../git/workspace";
import { maskedLine } from "../text/redact";
import { listSome } from "../text/text";
import type { ReportedError } from "../types/errors";
import type { CommitRequest } from "../types/git";
import { RalphError } from "../types/ralph-error";
import type { Checkpoints, RalphState } from "../types/state";
import type { CheckpointedTurn } from "../types/turn";
import { readBaseline, requireUsersFiles, writeBaseline } from "./baseline";
import { absorbCheckOutput, checkOutput, latestFiles } from "./checkpoints";
import { type CheckControls, checkTurn, errorsOf } from "./checks";
import { assertInPlace, lookAtHead } from "./head";
import type { Loop, LoopAndState } from "./loop";
import { commitsWork, hasOwnWorktree, openLoop } from "./loop";
import type { LoopStore } from "./store";

// What goes into a commit on the branch. A file is the user's, and stays out, if it was uncommitted at the start or was
// first changed while the loop was held or had ended.

export interface BranchCommit {
  commit: string | null;
  /** Why git or a commit hook refused. */
  errors: ReportedError[];
  changedByHook?: boolean;
}

export const NO_BRANCH_COMMIT: BranchCommit = { commit: null, errors: [] };

export function commitMessage(heading: string, summary: string): string {
  const gist = maskedLine(summary, 400);
  return gist === "" ? heading : `${heading}\n\n${gist}`;
}

/** Commits the agent's work on the branch: not what the user had uncommitted, and no file that only a check made. */
export async function commitWork(
  loop: Loop,
  request: { git: Checkpoints | null } & Omit<CommitRequest, "exclude">,
): Promise<BranchCommit> {
  if (!loop.workspace || !request.git) return NO_BRANCH_COMMIT;
  await assertInPlace(loop);
  const exclude = [...requireUsersFiles(loop), ...checkOutput(request.git)];
  const result = await loop.workspace.commit({ ...request, exclude });
  // A hook can take minutes.
  await assertInPlace(loop);
  if (result.kind === "nothing") return NO_BRANCH_COMMIT;
  if (result.kind === "committed") return { commit: result.commit, errors: [], changedByHook: result.changedByHook };
  if (result.needsUser && ownerOf(loop.lastKnown()) !== "program") throw cannotCommit(result.output);
  const error = errorFrom({ message: `The commit failed: ${result.output.trim().slice(-900)}` });
  return { commit: null, errors: [{ ...error, kind: "commit", source: "git commit" }] };
}

/** Commits work that has passed. Where a hook changes it on the way, the checks must pass on what was committed. */
export async function commitPassedWork(
  { loop, state }: LoopAndState,
  request: Omit<CommitRequest, "exclude"> & CheckControls,
): Promise<BranchCommit> {
  const made = await commitWork(loop, { ...request, git: state.git });
  if (!made.changedByHook) return made;
  const { results } = await checkTurn(loop, { state, tree: null, claimed: true }, request);
  const message = "A commit hook changed the files, and the checks fail on what it made of them.";
  const cause = { ...errorFrom({ message }), kind: "commit" as const, source: "git commit" };
  return isGreen(results) ? made : { ...made, errors: [cause, ...errorsOf(results)] };
}

/**
 * An iteration is committed before its checks run. This puts in that commit what they have changed since: the tracked
 * files that they rewrote, and those of their own that have turned out to be the agent's.
 */
export async function commitCheckedFiles(
  { loop, state }: { loop: Loop; state: RalphState & { git: Checkpoints } },
  { checkpointed, branch }: { checkpointed: CheckpointedTurn; branch: BranchCommit },
  request: CheckControls & { message: string; hasPassed: boolean },
): Promise<{ branch: BranchCommit; git: Checkpoints }> {
  const { workspace } = loop;
  const { git } = state;
  const made = new Set(checkOutput(git));
  const rewritten = (await workspace?.changedPaths(checkpointed.to, git.baseTree)) ?? [];
  const paths = [...rewritten.map(({ path }) => path), ...checkOutput(checkpointed.git)];
  if (!workspace || paths.every((path) => made.has(path))) return { branch, git };
  const amending = { ...request, amends: branch.commit };
  const again = await (request.hasPassed
    ? commitPassedWork({ loop, state }, amending)
    : commitWork(loop, { ...amending, git }));
  if (again.commit === null) return { branch: { ...again, commit: branch.commit }, git };
  await workspace.keep({ trees: [], commits: [again.commit] });
  const committed = { ...git, head: git.head && { ...git.head, commit: again.commit } };
  return { branch: again, git: again.changedByHook ? await absorbCheckOutput(workspace, committed, []) : committed };
}

/** Refuses before a turn is spent on work that git could not commit. A plan asks before its first task alone. */
export async function assertCanCommit(loop: Loop, signal: AbortSignal): Promise<void> {
  const state = loop.state();
  if (ownerOf(state) !== "run" || !commitsWork(loop, state) || loop.parent?.state().iteration) return;
  const fault = await loop.workspace?.whyNoCommit(signal);
  if (fault) throw cannotCommit(fault);
}

function cannotCommit(output: string): RalphError {
  return new RalphError(
    "git_failed",
    `Git cannot commit, and no agent can mend that. ${maskedLine(output.slice(-600), 600)}`,
  );
}

/** The user's files that a turn has changed too: work that is in no commit of the loop. */
export async function editedUsersFiles(loop: Loop, git: Checkpoints | null): Promise<string[]> {
  const users = new Set(readBaseline(loop).uncommitted);
  if (!loop.workspace || !git || users.size === 0) return [];
  const changed = await loop.workspace.changedPaths(git.startTree, git.baseTree);
  return changed.map(({ path }) => path).filter((path) => users.has(path));
}

/** The user's files, for a loop that starts where `earlier` has left its work uncommitted. */
export async function findUsersFiles(
  loop: Pick<Loop, "workspace" | "workDir" | "parent">,
  earlier: LoopAndState | null = null,
): Promise<string[]> {
  const uncommitted = (await loop.workspace?.uncommittedPaths()) ?? [];
  const git = earlier && (await unfinishedWork(earlier));
  if (!earlier || !git) return uncommitted;
  // That worktree is removed in the end, so what the user has mended there must go with the task.
  if (hasOwnWorktree(loop)) {
    const before = new Set(readBaseline(earlier.loop).uncommitted);
    return uncommitted.filter((path) => before.has(path));
  }
  const own = await ownFiles(earlier.loop, git);
  return uncommitted.filter((path) => !own.has(path));
}

/**
 * The user's files, for a new loop in the place of one that was cut off from committing. Unlike a resume, it takes over
 * only what nobody has edited since. Undefined when there is no such loop, or nothing is known of it any more.
 */
export async function findUsersFilesAfter(store: LoopStore): Promise<string[] | undefined> {
  try {
    const state = store.load();
    if (!state?.git || state.active || !state.settings.commit) return undefined;
    const loop = openLoop(store, state);
    if (!loop.workspace) return undefined;
    const own = await ownFiles(loop, state.git);
    const editedSince = await changedSince(loop.workspace, latestFiles(state.git));
    const notOwn = new Set([...editedSince, ...requireUsersFiles(loop), ...checkOutput(state.git)]);
    return (await loop.workspace.uncommittedPaths()).filter((path) => !own.has(path) || notOwn.has(path));
  } catch (error) {
    if (error instanceof RalphError) return undefined;
    throw error;
  }
}

/**
 * Adds to the user's files those that were first changed while the loop was held or had ended. Gives notices.
 * After a kill in mid-turn nobody can tell the user's edits from the agent's, and they count as the agent's.
 */
export async function noteUsersEdits(loop: Loop, state: RalphState): Promise<string[]> {
  const { workspace } = loop;
  const { git } = state;
  if (!workspace || !git || isMidTurn(state) || !commitsWork(loop, state) || hasOwnWorktree(loop)) return [];
  const changed = await changedSince(workspace, git.baseTree);
  if (changed.length === 0) return [];
  const notUsers = new Set([...(await ownFiles(loop, git)), ...git.artifacts.map(({ path }) => path)]);
  const uncommitted = new Set(await workspace.uncommittedPaths());
  const edited = changed.filter((path) => uncommitted.has(path) && !notUsers.has(path));
  if (edited.length === 0) return [];
  writeBaseline(loop, { ...readBaseline(loop), uncommitted: [...new Set([...requireUsersFiles(loop), ...edited])] });
  return [describeUsersFiles(edited)];
}

export function describeUsersFiles(paths: string[]): string {
  return `Your uncommitted files are left out of the loop's commits: ${listSome(paths, 10)}.`;
}

/** The checkpoints of an unfinished loop, while they last, with what others have committed since. A finished one has committed all that it did. */
export async function unfinishedWork({ loop, state }: LoopAndState): Promise<Checkpoints | null> {
  const isKept = state.end?.reason !== "complete" && (await loop.workspace?.resolve("0"));
  return isKept ? (await lookAtHead(loop, state, { anywhere: true })).state.git : null;
}

/** The files that the loop has changed, but for those that were the user's already. */
async function ownFiles(loop: Loop, git: Checkpoints): Promise<Set<string>> {
  const users = new Set(readBaseline(loop).uncommitted);
  const changed = (await loop.workspace?.changedPaths(git.startTree, latestFiles(git))) ?? [];
  return new Set(changed.map(({ path }) => path).filter((path) => !users.has(path)));
}

async function changedSince(workspace: Workspace, tree: string): Promise<string[]> {
  return (await workspace.changedPaths(tree, (await workspace.snapshot()).tree)).map(({ path }) => path);
}
