import { join } from "node:path";
import { elapsedMs } from "../core/lifecycle";
import { addKnownUsage } from "../core/usage";
import type { FoundLoop } from "../execution/catalog";
import { LoopStore } from "../execution/loop-store";
import { loopsDir, relativePath } from "../system/paths";
import type { TaskRow } from "../types/plan";
import { codeOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";

/** A loop that has records of its own. A plan has one for each attempt at a task; any other loop is its only part. */
export interface Part {
  state: RalphState;
  dir: string;
  task: TaskRow | null;
}

/** In the order of the plan's tasks. One whose state is gone or damaged is left out. */
export function partsOf(found: FoundLoop, tasks: TaskRow[] = found.state.tasks): Part[] {
  const { store, state } = found;
  const dir = store.dirOf(state);
  if (state.tasks.length === 0) return [{ state, dir, task: null }];
  return tasks.flatMap((task) =>
    task.loops.flatMap((folder) => {
      // The state may have come with a clone, and must not lead out of the plan's folder.
      if (relativePath(dir, join(dir, folder)).startsWith("..")) return [];
      const own = LoopStore.inFolder(store.root, relativePath(loopsDir(store.root), join(dir, folder)));
      const loaded = loadIfReadable(own);
      return loaded ? [{ state: loaded, dir: own.dirOf(loaded), task }] : [];
    }),
  );
}

function loadIfReadable(store: LoopStore): RalphState | null {
  try {
    return store.load();
  } catch (error) {
    if (codeOf(error) === "corrupt_state") return null;
    throw error;
  }
}

/** The part whose checks and errors matter now: the one at work, else the one that failed, else the last. */
export function currentPart(found: FoundLoop): Part | null {
  const started = found.state.tasks.filter(({ loops }) => loops.length > 0);
  const withStatus = (wanted: TaskRow["status"]): TaskRow | undefined =>
    started.findLast(({ status }) => status === wanted);
  const task = withStatus("running") ?? withStatus("failed") ?? started.at(-1);
  return partsOf(found, task ? [task] : []).at(-1) ?? null;
}

/** A task's row is added to only when one of its loops ends, so that of a running task is worked out from its loops. */
export function currentRow(found: FoundLoop, task: TaskRow, now: number): TaskRow {
  const states = task.status === "running" ? partsOf(found, [task]).map(({ state }) => state) : [];
  if (states.length === 0) return task;
  return {
    ...task,
    iterations: states.reduce((sum, { iteration }) => sum + iteration, 0),
    durationMs: states.reduce((sum, state) => sum + elapsedMs(state, now), 0),
    usage: states.map(({ usage }) => usage).reduce(addKnownUsage),
  };
}
