import type { Workspace } from "../git/workspace";
import type { Span } from "../types/git";
import type { Checkpoints, RalphState } from "../types/state";
import { checkOutput, latestFiles } from "./checkpoints";
import { type Loop, type LoopAndState, openLoop, taskStore } from "./loop";

/**
 * All that a loop has changed, as two trees that a ref holds. It has the tracked files that a check rewrote, and none of
 * the user's uncommitted work, other people's commits, or files that only a check made. Null outside git.
 */
export async function ownChange(loop: Loop, state: Pick<RalphState, "git" | "tasks">): Promise<Span | null> {
  const { workspace } = loop;
  const { git } = state;
  if (!workspace || !git) return null;
  const latest = latestFiles(git);
  let to = await withoutCheckOutput(workspace, git);
  for (const task of uncommittedTasks(loop, state)) {
    const change = await ownChange(task.loop, task.state);
    if (change) to = await workspace.treeWith({ tree: to, ...change });
  }
  if (to !== latest) await workspace.keep({ trees: [to] });
  return { from: git.startTree, to };
}

async function withoutCheckOutput(workspace: Workspace, git: Checkpoints): Promise<string> {
  const [tree, made] = [latestFiles(git), new Set(checkOutput(git))];
  if (made.size === 0) return tree;
  const changed = await workspace.changedPaths(git.startTree, tree);
  const except = changed.map(({ path }) => path).filter((path) => !made.has(path));
  return workspace.treeWith({ tree, from: tree, to: git.startTree, except });
}

/** A plan's own files follow its branch. These are the tasks whose work is in its folder, and in no commit. */
function uncommittedTasks(plan: Loop, { tasks }: Pick<RalphState, "tasks">): LoopAndState[] {
  return tasks.flatMap(({ status, commit, loops }) => {
    const folder = loops.at(-1);
    if (!folder || status === "skipped" || (status === "done" && commit !== null)) return [];
    const store = taskStore(plan, folder);
    const state = store.load();
    const loop = state && openLoop(store, state, { parent: plan });
    return state && loop?.workDir === plan.workDir ? [{ loop, state }] : [];
  });
}
