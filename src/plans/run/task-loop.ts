import { copyFileSync, existsSync } from "node:fs";
import type { Ending } from "../../core/budgets";
import { elapsedMs, interrupted } from "../../core/lifecycle";
import { errorFrom } from "../../errors";
import { guardedFilesPath, readBaseline, writeBaseline } from "../../execution/baseline";
import { listLoops } from "../../execution/catalog";
import { commitMessage, commitWork } from "../../execution/commit";
import { driveLoop } from "../../execution/drive";
import { closeLoop, endLoop } from "../../execution/end";
import { type Loop, openLoop } from "../../execution/loop";
import { startLoop } from "../../execution/start";
import { openWorkspace } from "../../git/workspace";
import { listSome, oneLine, safeName, sentence } from "../../text/text";
import type { ReportedError } from "../../types/errors";
import { messageOf } from "../../types/ralph-error";
import type { LoopSettings } from "../../types/settings";
import type { Checkpoints, RalphState } from "../../types/state";
import type { Plan, Task } from "../plan";
import { indexRecords, readProgress, type TaskRecord } from "../progress";
import type { Job, TaskLoop } from "./context";
import { taskStore } from "./ledger";
import { dropSharedEdits } from "./merge";
import { watchingTicks } from "./ticks";
import { releaseSetupFiles } from "./worktree";

export interface Attempts {
  workDir: string;
  earlier: TaskLoop | null;
  /** What the agent should know of the work so far. */
  history: string;
}

/** Gives a task its attempts, as one loop. The loop is complete only when its work is committed. */
export async function makeAttempts(job: Job, attempts: Attempts): Promise<TaskLoop> {
  const { plan, task, ledger } = job;
  const started = await startTaskLoop(job, attempts);
  const { loop } = started;
  ledger.loopStarted(plan, task, loop);
  let state: RalphState;
  try {
    state = await watchingTicks(job, () => drive(job, loop));
  } catch (error) {
    ({ state } = await closeLoop(loop, started.state, { reason: "error", detail: sentence(messageOf(error)) }));
  }
  ledger.loopEnded(plan, task, state);
  if (state.end?.reason === "complete") await noteWhatIsLeft(job, { loop, state });
  return { loop, state };
}

/** A task has the time that the plan has left, so that a turn can be cut short. The plan alone tells of the end. */
function taskSettings(plan: RalphState, spentOnTaskMs = 0): LoopSettings {
  const { timeoutMs } = plan.settings;
  const timeLeft = timeoutMs === null ? null : spentOnTaskMs + timeoutMs - elapsedMs(plan, Date.now());
  return { ...plan.settings, onEnd: null, timeoutMs: timeLeft, maxTokens: null };
}

async function startTaskLoop(job: Job, { workDir, earlier, history }: Attempts): Promise<TaskLoop> {
  const { plan, task, home, ledger } = job;
  const { prompt, taskContext } = plan.promptFor(task, workDir);
  const inLane = workDir !== home.workDir;
  const checkOutput = inLane ? new Map<string, boolean>() : job.checkOutput;
  const usersFiles = (await findUsersFiles(openWorkspace(workDir, home.id), earlier, { inLane })).filter(
    (path) => !checkOutput.has(path),
  );
  const run = ledger.state;
  const folder = `${safeName(task.id.toLowerCase())}-${ledger.rowOf(task).loops.length + 1}`;
  const store = taskStore(home, `tasks/${folder}`);
  const { notices } = await startLoop({
    ...{ store, driver: "plan", id: `${home.id}-${folder}`, name: run.name, taskContext },
    prompt: [prompt, history].filter(Boolean).join("\n\n"),
    settings: { ...taskSettings(run), maxIterations: run.settings.attempts, completionPromise: run.completionPromise },
    workDir: workDir === store.root ? undefined : workDir,
    usersFiles: [...usersFiles, ...(plan.neverCommitted ?? [])],
    // The failures from before the task are known already, and to look again would accept the task's own.
    runChecks: earlier?.state.settings.onlyNewFailures ? async () => [] : undefined,
    signal: job.signal,
  });
  const artifacts = [...checkOutput].map(([path, created]) => ({ path, created }));
  const marked = store.change((current) => ({ ...current, git: current.git && { ...current.git, artifacts } }));
  const started = { loop: openLoop(store, marked), state: marked };
  if (earlier) await inherit(started, earlier);
  home.store.update((current) => ({ ...current, taskContext }));
  job.tellOnce(notices);
  return started;
}

function drive(job: Job, loop: Loop): Promise<RalphState> {
  const { plan, task, ledger, signal } = job;
  const objections = (): ReturnType<typeof plan.objectionsTo> => plan.objectionsTo(task, loop.workDir);
  const blockage = (): string | undefined => objections().find(({ blocked }) => blocked)?.message;
  const wasBlocked = blockage() !== undefined;
  const beforeTurn = (): Ending | null => {
    // A resume may have changed the plan's settings.
    const state = loop.store.change((current) => ({
      ...current,
      settings: taskSettings(ledger.state, elapsedMs(current, Date.now())),
    }));
    // A summary left by an earlier run is this agent's word only once it claims to be done.
    const detail = state.iteration > 0 && (!wasBlocked || state.lastTurn.promiseRefused) && blockage();
    return detail ? { reason: "blocked", detail: `The agent is blocked: ${detail}` } : ledger.grantTurn(task);
  };
  const heading = oneLine(`feat(${task.id}): ${task.title}`, 100);
  return driveLoop(loop, {
    ...job,
    emit: (event) => job.emit(ledger.count(task, event)),
    beforeTurn,
    objections: () =>
      objections().map(
        ({ message }): ReportedError => ({ ...errorFrom({ message }), kind: "check", source: "the plan" }),
      ),
    commitWhenDone: async ({ git, summary }) => {
      await dropSharedEdits(job, loop.workDir);
      await releaseSetupFiles(job, loop, git);
      job.emit({ type: "phase", phase: "commit" });
      return commitWork(loop, { git, message: commitMessage(heading, summary), signal });
    },
  });
}

/** Remembers what the checks wrote, which the next task would take for the user's, and names work left uncommitted. */
async function noteWhatIsLeft(
  { emit, home, plan, checkOutput }: Job,
  { loop, state: { git } }: TaskLoop,
): Promise<void> {
  if (!loop.workspace || !git || loop.workDir !== home.workDir) return;
  const users = new Set(readBaseline(loop).uncommitted);
  checkOutput.clear();
  for (const { path, created } of git.artifacts) if (!users.has(path)) checkOutput.set(path, created);
  for (const path of plan.neverCommitted ?? []) users.delete(path);
  if (users.size === 0) return;
  const uncommitted = new Set(await loop.workspace.uncommittedPaths());
  const changed = await loop.workspace.changedPaths(git.startTree, git.lastCommit);
  const left = changed.map(({ path }) => path).filter((path) => users.has(path) && uncommitted.has(path));
  const text = `Changed but not committed, as you had uncommitted work there: ${listSome(left, 10)}.`;
  if (left.length > 0) emit({ type: "warning", text });
}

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
export async function halfDoneWork({ loop, state }: TaskLoop): Promise<Checkpoints | null> {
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
