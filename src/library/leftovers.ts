import { usersFiles } from "../execution/baseline";
import { openLoop } from "../execution/loop";
import type { LoopStore } from "../execution/store";
import { RalphError } from "../types/ralph-error";

/**
 * The uncommitted files that are the user's, when a task is executed again. What its last run was cut off from
 * committing is the task's own, unless it has been edited since. Undefined leaves it to `git status`.
 */
export async function usersFilesAfterEarlierRun(store: LoopStore): Promise<string[] | undefined> {
  try {
    const earlier = store.load();
    if (!earlier?.git || earlier.active || !earlier.settings.commit) return undefined;
    const loop = openLoop(store, earlier);
    const { workspace } = loop;
    if (!workspace) return undefined;
    const { startTree, lastCommit, artifacts } = earlier.git;
    const changed = async (from: string, to: string): Promise<string[]> =>
      (await workspace.changedPaths(from, to)).map(({ path }) => path);
    const editedSince = await changed(lastCommit, (await workspace.snapshot()).tree);
    const notOurs = new Set([...usersFiles(loop), ...artifacts.map(({ path }) => path), ...editedSince]);
    const ours = new Set((await changed(startTree, lastCommit)).filter((path) => !notOurs.has(path)));
    return (await workspace.uncommittedPaths()).filter((path) => !ours.has(path));
  } catch (error) {
    // Its records or checkpoints are gone, so nothing is known to be the task's.
    if (error instanceof RalphError) return undefined;
    throw error;
  }
}
