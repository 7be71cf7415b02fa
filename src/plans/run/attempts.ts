import type { Verdict } from "../../core/budgets";
import { elapsedMs } from "../../core/lifecycle";
import { errorFrom } from "../../errors";
import { readBaseline } from "../../execution/baseline";
import { commitMessage, commitWork } from "../../execution/branch-commit";
import { type Loop, openLoop } from "../../execution/loop";
import { startLoop } from "../../execution/start";
import { openWorkspace } from "../../git/workspace";
import { closeLoop } from "../../runner/closing";
import { driveLoop } from "../../runner/drive";
import { listSome, oneLine, safeName, sentence } from "../../text/text";
import type { ReportedError } from "../../types/errors";
import { messageOf } from "../../types/ralph-error";
import type { LoopSettings } from "../../types/settings";
import type { RalphState } from "../../types/state";
import { findUsersFiles, inherit } from "./carry-over";
import type { Job, TaskLoop } from "./context";
import { releaseSetupFiles } from "./lane-files";
import { taskStore } from "./ledger";
import { dropSharedEdits } from "./merge";
import { watchingTicks } from "./ticks";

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
  const beforeTurn = (): Verdict | null => {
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
