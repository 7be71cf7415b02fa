import type { Verdict } from "../../core/budgets";
import { describeError } from "../../core/error-history";
import { CANCELLED } from "../../core/lifecycle";
import { tryGit } from "../../git/client";
import { STANDING } from "../../runner/exit-codes";
import { verdictOf } from "../../runner/supervision";
import { listSome, oneLine, plural, sentence } from "../../text/text";
import { formatDuration } from "../../text/units";
import { readProgress } from "../progress";
import { indexRecords } from "../records";
import { closeIfKilled } from "./carry-over";
import type { Choice, Failure, Job, TaskLoop } from "./context";
import { writeTaskReport } from "./report";
import { setAside } from "./set-aside";
import { tryTask } from "./task";

const LONG_TASK_MS = 30 * 60_000;

export type TaskEnding = { kind: "done" } | ({ kind: "skipped" | "stopped" } & Failure);

/** Takes one task from its start to being done, skipped or given up on, with as many retries as are asked for. */
export async function seeThrough(job: Job, earlier: TaskLoop | null): Promise<TaskEnding> {
  const { emit, ledger, task } = job;
  let last = earlier && (await closeIfKilled(job, earlier));
  emit({ type: "task_started", title: task.title });
  await nameHalfRun(job);
  for (let { plan } = job; ; plan = job.load()) {
    const turnsBefore = ledger.rowOf(task).iterations;
    const now = { ...job, plan, task: plan.tasks.find(({ id }) => id === task.id) ?? task };
    const outcome = await flaggedIfLong(now, () => tryTask(now, last));
    if (outcome.kind === "done") {
      emit({ type: "task_ended", row: ledger.rowOf(task), reportPath: null });
      for (const text of outcome.notices) emit({ type: "notice", text });
      return outcome;
    }
    const failure = { last: outcome.last, verdict: explain(outcome) };
    const ending = await handleFailure(now, failure, { tookTurns: ledger.rowOf(task).iterations > turnsBefore });
    if (ending) return ending;
    last = failure.last;
  }
}

async function flaggedIfLong<T>({ emit }: Job, work: () => Promise<T>): Promise<T> {
  const text = `This task has run for ${formatDuration(LONG_TASK_MS)}. It goes on; end it with Ctrl+C if it is stuck.`;
  const timer = setTimeout(() => emit({ type: "warning", text }), LONG_TASK_MS);
  return work().finally(() => clearTimeout(timer));
}

/** GSD commits step by step, so commits with no summary are a plan that someone else left half run. */
async function nameHalfRun({ home, plan, task, emit }: Job): Promise<void> {
  if (!task.gsd || !home.workspace || indexRecords(readProgress(plan).tasks)(task)) return;
  const args = [
    "log",
    "--max-count=20",
    "--format=%h",
    "--no-show-signature",
    "--fixed-strings",
    `--grep=(${task.id}):`,
  ];
  const commits = (await tryGit({ cwd: home.workDir, args })).stdout.toString().match(/\w+/g);
  if (!commits) return;
  const text = `It may be half run: it is open, but has commits (${listSome(commits, 3)}). The agent is told to go on from them.`;
  emit({ type: "warning", text });
}

/** A task's loop calls its attempts a limit, but no higher --max-iterations would help it. */
function explain({ verdict, last }: Failure): Verdict {
  if (!last || verdict.reason !== "max_iterations" || last.state.iteration < last.state.maxIterations) return verdict;
  const [error] = last.state.errors;
  const detail = `Not done after ${plural(last.state.iteration, "attempt")}.`;
  if (!error) return { reason: "stalled", detail: `${detail} The agent did not say that it had finished.` };
  return { reason: "repeated_errors", detail: `${detail} ${sentence(oneLine(describeError(error), 300))}` };
}

/** Null to try again. */
async function handleFailure(
  job: Job,
  failure: Failure,
  { tookTurns }: { tookTurns: boolean },
): Promise<TaskEnding | null> {
  const { ledger, plan, task, signal } = job;
  const { verdict, last } = failure;
  const limit = ledger.spent();
  const interruption = signal.aborted ? verdictOf(signal) : limit?.reason === verdict.reason ? limit : null;
  if (interruption || verdict.reason === "cancelled") {
    ledger.mark(plan, task, { status: "open" });
    return { kind: "stopped", last, verdict: interruption ?? verdict };
  }
  // The plan has time left: a pause has stopped its clock, or a resume has raised the limit.
  if (verdict.reason === "timeout") return null;
  const row = ledger.mark(plan, task, { status: "failed", summary: verdict.detail });
  job.emit({ type: "task_ended", row, reportPath: writeTaskReport(job, failure) });
  const named = { ...verdict, detail: `Task ${task.id} failed. ${sentence(verdict.detail)}` };
  const isFatal = STANDING[verdict.reason] === "error";
  if (limit && !isFatal)
    return { kind: "stopped", last, verdict: { ...limit, detail: `${limit.detail} ${named.detail}` } };

  const choice = isFatal ? "abort" : await choose(job, { tookTurns });
  if (choice === "retry") {
    job.emit({ type: "notice", text: "Trying again." });
    return null;
  }
  if (choice !== "skip") {
    const cancelled: Verdict = signal.aborted ? verdictOf(signal) : CANCELLED;
    job.abort();
    return { kind: "stopped", last, verdict: choice === "abort" ? named : cancelled };
  }
  const notices = last ? await setAside(job, last) : [];
  job.emit({ type: "task_ended", row: ledger.mark(plan, task, { status: "skipped" }), reportPath: null });
  for (const text of notices) job.emit({ type: "notice", text });
  return { kind: "skipped", ...failure };
}

async function choose(
  { ledger, ask, queues, task, signal }: Job,
  { tookTurns }: { tookTurns: boolean },
): Promise<Choice | null> {
  const { onFailure } = ledger.state.settings;
  // A failure that takes no turn, as of --setup, would never reach the iteration limit.
  if (onFailure !== null) return onFailure === "retry" && !tookTurns ? "abort" : onFailure;
  return ask ? queues.questions(async () => (signal.aborted ? null : ask({ taskId: task.id, signal }))) : "abort";
}
