import { copyFileSync, existsSync } from "node:fs";
import { interrupted } from "../../core/lifecycle";
import { guardedFilesPath, readBaseline, writeBaseline } from "../../execution/baseline";
import { listLoops } from "../../execution/catalog";
import { endLoop } from "../../execution/finish";
import { type Loop, openLoop } from "../../execution/loop";
import type { GitProgress } from "../../types/state";
import type { Plan, Task } from "../plan";
import { readProgress } from "../progress";
import { indexRecords, type TaskRecord } from "../records";
import type { Job, TaskLoop } from "./context";
import { taskStore } from "./ledger";

// A task may take several loops: after a Retry, an interrupt or a red merge. Each goes on from the one before, so
// that the task's half-done work stays the task's and does not pass for how the project was.

export interface EarlierLoop extends TaskLoop {
  /** It had a worktree to itself. */
  inLane: boolean;
}

/** The loop that last worked on an unfinished task, if its work is still where it left it. */
export function findEarlierLoop(home: Loop, plan: Plan, task: Task): EarlierLoop | null {
  const records = readProgress(plan).tasks;
  const own = indexRecords(records)(task);
  const record = own ?? rewordedFrom(plan, task, records);
  const folder = record?.loops.at(-1);
  if (!record || !folder || record.status === "done" || record.status === "skipped") return null;
  const run = listLoops(home.store.root).loops.find(({ state }) => state.id === record.run);
  if (!run || (run.state.workDir ?? run.store.root) !== home.workDir) return null;
  // An item that was in the plan beside the old one is another task, however alike they are.
  if (!own && run.state.tasks.some(({ id }) => id === task.id)) return null;
  const store = taskStore({ store: run.store, dir: run.store.dirOf(run.state) }, folder);
  const state = store.loadOrSetAside();
  if (!state || !store.isTrusted(state)) return null;
  const loop = openLoop(store, state);
  return existsSync(loop.workDir) ? { loop, state, inLane: loop.workDir !== home.workDir } : null;
}

/**
 * A checklist item's id comes from its words, and to reword the item is the usual answer to a failure. So the task
 * that was last worked on, if it has left the plan, hands its work to a new one that keeps half of its words.
 */
function rewordedFrom(plan: Plan, task: Task, records: TaskRecord[]): TaskRecord | undefined {
  const last = records
    .filter(({ loops }) => loops.length > 0)
    .sort((a, b) => a.updatedAt.localeCompare(b.updatedAt))
    .at(-1);
  if (plan.format !== "checklist" || !last || plan.tasks.some(indexRecords([last]))) return undefined;
  const wordsOf = (title: string): string[] => title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const [before, now] = [wordsOf(last.title), new Set(wordsOf(task.title))];
  return before.filter((word) => now.has(word)).length * 2 >= before.length ? last : undefined;
}

/** Ends a loop whose process was killed, and counts what it spent. */
export async function closeIfKilled({ plan, task, ledger }: Job, earlier: TaskLoop): Promise<TaskLoop> {
  if (!earlier.state.active) return earlier;
  const { loop } = earlier;
  const detail = "Its process was killed.";
  loop.store.update((state) => interrupted(state, { kind: "interrupted", detail }));
  const { state } = await endLoop(loop, { reason: "cancelled", detail });
  ledger.loopEnded(plan, task, state);
  return { loop, state };
}

/** What an unfinished loop changed, while its checkpoints last. A finished one has committed all that it did. */
export async function halfDoneWork({ loop, state }: TaskLoop): Promise<GitProgress | null> {
  const isKept = state.end?.reason !== "complete" && (await loop.workspace?.resolve("0"));
  return isKept ? state.git : null;
}

/** The uncommitted files that are not the task's own. */
export async function findUsersFiles(
  place: Loop["workspace"],
  earlier: TaskLoop | null,
  { inLane } = { inLane: false },
): Promise<string[]> {
  const uncommitted = (await place?.uncommittedPaths()) ?? [];
  const git = earlier && (await halfDoneWork(earlier));
  if (!place || !earlier || !git) return uncommitted;
  const before = new Set(readBaseline(earlier.loop).uncommitted);
  // A lane is cleared away in the end, so what the user has mended there must go with the task.
  if (inLane) return uncommitted.filter((path) => before.has(path));
  const own = new Set((await place.changedPaths(git.startTree, git.lastCommit)).map(({ path }) => path));
  for (const path of before) own.delete(path);
  return uncommitted.filter((path) => !own.has(path));
}

/** Gives a loop that has just started the earlier one's errors, and its picture of the project before the task. */
export async function inherit({ loop, state }: TaskLoop, earlier: TaskLoop): Promise<void> {
  const { errors, errorCount, lastError, lastTurn, settings, end } = earlier.state;
  if (settings.onlyNewFailures)
    writeBaseline(loop, { ...readBaseline(loop), failures: readBaseline(earlier.loop).failures });
  if (end?.reason !== "complete" && existsSync(guardedFilesPath(earlier.loop)))
    copyFileSync(guardedFilesPath(earlier.loop), guardedFilesPath(loop));
  const work = await halfDoneWork(earlier);
  let { git } = state;
  if (loop.workspace && git && work) {
    const startTree = await loop.workspace.treeWithout({
      tree: git.startTree,
      from: work.startTree,
      to: work.lastCommit,
    });
    await loop.workspace.checkpoint({
      tree: startTree,
      label: "before",
      parent: null,
      message: "ralph: before the task",
    });
    git = { ...git, startTree, artifacts: work.artifacts, lastTurn: work.lastTurn };
  }
  loop.store.update((current) => ({ ...current, errors, errorCount, lastError, lastTurn, git }));
}
