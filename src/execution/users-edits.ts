import type { RalphState } from "../types/state";
import { latestFiles } from "./checkpoints";
import { saveGit, withOthersChange } from "./head";
import type { Loop } from "./loop";

/**
 * For a loop that goes on after a time in which no agent was at work. What the user has changed meanwhile becomes part of
 * its starting point, and so no part of its own change. An edit to a file that the loop has changed goes with its work.
 */
export async function setUsersEditsApart(loop: Loop, state: RalphState): Promise<void> {
  const { workspace } = loop;
  const { git } = state;
  // All that is in a worktree of ours lands with its branch, and a plan's files are those of its commits.
  if (!workspace || !git || state.workDir !== null || state.tasks.length > 0) return;
  const [from, { tree: to }] = [latestFiles(git), await workspace.snapshot()];
  if (from === to) return;
  const except = (await workspace.changedPaths(git.startTree, from)).map(({ path }) => path);
  const moved = await withOthersChange(workspace, git, { from, to, except });
  await workspace.keep({ trees: [moved.startTree, moved.baseTree, latestFiles(moved)] });
  saveGit(loop, state, moved);
}
