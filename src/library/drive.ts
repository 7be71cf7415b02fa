import { CANCELLED } from "../core/lifecycle";
import { endLoop } from "../execution/end";
import type { Loop } from "../execution/loop";
import { type Settled, settle } from "../execution/settle";
import { startLoop } from "../execution/start";
import { LoopStore } from "../execution/store";
import type { Check } from "../types/errors";
import type { Diff } from "../types/git";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import { buildContext } from "./agent";
import { loopNameOf, taskPrompt } from "./arguments";
import { saveIterationRefs } from "./commit-handler";
import { type Job, stepContext } from "./job";
import { usersFilesAfterEarlierRun } from "./leftovers";
import { historyEntry, resultOf } from "./result";
import type { IterationPhase, IterationResult } from "./types";

const PHASE_OF_CHECK: Record<Check["kind"], IterationPhase> = {
  build: "build",
  typecheck: "build",
  lint: "lint",
  test: "test",
  check: "test",
  review: "review",
};

/** The library's driver: it gets the agent to take turns, and leaves all that follows a turn to the engine. */
export async function drive(job: Job): Promise<IterationResult> {
  const { control, progress } = job;
  const loop = await start(job);
  let state: RalphState | null = null;
  try {
    control.watch(loop);
    await markIteration(job, loop, { onBranch: false });
    state = await iterate(job, loop);
  } catch (error) {
    control.stop({ reason: "error", detail: messageOf(error) });
  } finally {
    control.unwatch();
  }
  if (state) return resultOf(job, loop, state);
  const finished = await endLoop(loop, control.ending ?? CANCELLED);
  progress.notice(...finished.notices);
  return resultOf(job, loop, finished.state);
}

async function start(job: Job): Promise<Loop> {
  const { root, task, qa, progress } = job;
  const name = loopNameOf(task.taskId);
  const store = LoopStore.inFolder(root, name);
  const { loop, notices } = await startLoop({
    driver: "library",
    store,
    usersFiles: job.options.settings.commit ? await usersFilesAfterEarlierRun(store) : undefined,
    name,
    prompt: taskPrompt(task),
    settings: job.options.settings,
    ...(qa && { checks: qa.checks, runChecks: () => qa.run(stepContext(job), (step) => progress.enter(step)) }),
  });
  progress.notice(...notices);
  return loop;
}

/** Gives the last state when the engine has ended the loop, and null when the run was stopped from outside. */
async function iterate(job: Job, loop: Loop): Promise<RalphState | null> {
  const { control, progress } = job;
  let diff: Diff | null = null;
  for (;;) {
    control.look();
    if (control.isPaused) progress.enter("waiting");
    await control.whilePaused();
    if (control.ending) return null;

    progress.startIteration(progress.iteration + 1);
    progress.enter("context");
    const context = await buildContext(job, loop, diff);
    progress.enter("agent");
    const commands = job.qa ? [] : loop.store.require().checks.map(({ command }) => command);
    const attempt = await job.worker({ context, commands, notice: (message) => progress.notice(message) });
    if (attempt.kind === "hopeless") control.stop(attempt.ending);
    if (attempt.kind !== "turn" || control.ending) return null;

    const settled = await settleTurn(job, loop, attempt.turn);
    const refused = settled.kind !== "dropped" && settled.state.errors.some(({ kind }) => kind === "commit");
    const commit = await markIteration(job, loop, { onBranch: job.options.settings.commit && !refused });
    if (settled.kind === "dropped") return null;
    progress.notice(...settled.notices);
    progress.endIteration(historyEntry(job, { record: settled.record, agentResult: attempt.result, commit }));
    if (settled.kind === "ended") return settled.state;
    diff = settled.diff;
  }
}

function settleTurn({ control, progress }: Job, loop: Loop, turn: Turn): Promise<Settled> {
  return settle(loop, turn, {
    signal: control.signal,
    onPhase: (phase) => {
      if (phase !== "checks") progress.enter(phase);
    },
    onCheck: ({ kind }) => progress.enter(PHASE_OF_CHECK[kind]),
    lastLook: async () => {
      control.liftHoldForDecision();
      return { usage: turn.usage };
    },
  });
}

/** Files the iteration under its task. Its commit is the branch's where that holds the work, or else its checkpoint. */
async function markIteration(
  job: Job,
  { workspace }: Loop,
  { onBranch }: { onBranch: boolean },
): Promise<string | null> {
  const { root, task, progress } = job;
  const [files, head] = await Promise.all([
    workspace?.resolve(String(progress.iteration)),
    onBranch && workspace?.head(),
  ]);
  if (!files) return null;
  const commit = head || files;
  await saveIterationRefs({ root, taskId: task.taskId, iteration: progress.iteration }, { commit, files });
  if (head) progress.lastCommit = head;
  return commit;
}
