import { formatDiff } from "../../core/feedback/diff";
import { readBaseline } from "../../execution/baseline";
import { readRecord } from "../../execution/records";
import { resolveCommit } from "../../git/refs";
import { verdictOf } from "../../runner/supervision";
import { worktreeAround } from "../../runner/worktree";
import { listSome, oneLine } from "../../text/text";
import { type Attempts, makeAttempts } from "./attempts";
import type { Failure, Job, TaskLoop } from "./context";
import { closeLane, openLane } from "./lane";
import { bringBackNotes, bringBackSummary } from "./lane-files";
import { type Landing, land } from "./merge";

const CONFLICT_DIFF_ROOM = 20_000;

export type Outcome = { kind: "done"; notices: string[] } | ({ kind: "failed" } & Failure);

function summaryOf({ loop, state }: TaskLoop): string {
  return readRecord(loop.dir, state.iteration)?.summary ?? "";
}

/** Works on a task until it is on the branch or has failed. It goes on where `earlier` left its work. */
export async function tryTask(job: Job, earlier: TaskLoop | null): Promise<Outcome> {
  if (!earlier) return startAfresh(job, "");
  const { loop, state } = earlier;
  if (state.end?.reason === "complete") {
    const commit = readRecord(loop.dir, state.iteration)?.branchCommit ?? null;
    return loop.workDir === job.home.workDir ? wrapUp(job, earlier, commit) : merge(job, earlier, null);
  }
  const said = oneLine(summaryOf(earlier), 800);
  const history = `## Earlier work on this task\nIt was left unfinished, and is still in the files. Go on from there.${said && ` The last agent said: ${said}`}`;
  return work(job, { workDir: loop.workDir, earlier, history });
}

async function startAfresh(job: Job, history: string): Promise<Outcome> {
  const place = job.parallel > 1 ? await openLane(job) : job.home;
  if ("problem" in place) return failed(job, place.problem, null);
  return work(job, { workDir: place.workDir, earlier: null, history });
}

async function work(job: Job, attempts: Attempts): Promise<Outcome> {
  const before = await job.home.workspace?.head();
  const last = await makeAttempts(job, attempts);
  const { end } = last.state;
  if (end?.reason !== "complete") return { kind: "failed", verdict: end ?? verdictOf(job.signal), last };
  const head = (await last.loop.workspace?.head()) ?? null;
  if (attempts.workDir !== job.home.workDir) return merge(job, last, head);
  return wrapUp(job, last, head === before ? null : head);
}

async function merge(job: Job, last: TaskLoop, checked: string | null): Promise<Outcome> {
  const { workDir } = last.loop;
  const { branch } = worktreeAround(job.home.store.root, workDir);
  const commit = await resolveCommit(workDir, `refs/heads/${branch}`);
  const result = await job.queues.merges(async (): Promise<Outcome | Exclude<Landing, { kind: "merged" }>> => {
    const landing = await land(job, last, checked);
    return landing.kind === "merged" ? wrapUp(job, last, commit) : landing;
  });
  if ("output" in result)
    return failed(job, `Its branch ${branch} could not be merged: ${oneLine(result.output, 600)}`, last);
  if (result.kind === "conflict") return runOnNewBase(job, last, result.files);
  if (result.kind !== "red") return result;
  job.emit({ type: "warning", text: `The checks fail once ${branch} is merged. It runs again, on the merged files.` });
  const history =
    "## Earlier work on this task\nIt was finished, and is in the files. Other tasks have been merged in since, and together they fail the checks. Make them pass, and keep what the other tasks did.";
  return work(job, { workDir, earlier: result.last, history });
}

async function runOnNewBase(job: Job, { loop, state }: TaskLoop, files: string[]): Promise<Outcome> {
  const { branch } = worktreeAround(loop.store.root, loop.workDir);
  const where = listSome(files, 10);
  const diff = state.git && (await loop.workspace?.diff(state.git.startTree, state.git.lastCommit));
  await closeLane(job, loop.workDir, { keepBranch: true });
  job.emit({
    type: "warning",
    text: `Its merge conflicts in ${where}. It runs again on the new base; the first try is kept on the branch ${branch}.`,
  });
  const history = [
    `## Earlier work on this task\nIt was done once, on the branch ${branch}, but that conflicts with other tasks in ${where}. None of it is in these files. Do the task again here, reusing what you can, and keep what the other tasks did.`,
    diff && formatDiff(diff, { room: CONFLICT_DIFF_ROOM, command: `git diff HEAD...${branch}` }),
  ];
  return startAfresh(job, history.filter(Boolean).join("\n\n"));
}

/** Once the work is on the branch: moves the plan's position, and clears the lane away. */
async function wrapUp(job: Job, last: TaskLoop, commit: string | null): Promise<Outcome> {
  const { home, plan, task } = job;
  const { workDir } = last.loop;
  bringBackSummary(job, workDir);

  job.ledger.mark(plan, task, { status: "done", commit, summary: summaryOf(last) });
  const exclude = task.gsd
    ? [...((await home.workspace?.uncommittedPaths()) ?? []), ...(plan.neverCommitted ?? [])]
    : [];
  const { changedFiles, notices } = await plan.afterTask(task);
  if (changedFiles.length > 0 && plan.root === home.workDir) {
    const made = await home.workspace?.commit({ message: `docs(${task.id}): update the position`, exclude });
    if (made?.kind === "failed")
      notices.push(`${changedFiles.join(", ")} is not committed: ${oneLine(made.output, 300)}`);
  }
  if (workDir !== home.workDir) notices.push(...(await clearLane(job, last)));
  return { kind: "done", notices };
}

async function clearLane(job: Job, { loop, state }: TaskLoop): Promise<string[]> {
  const fromSetup = new Set(readBaseline(loop).uncommitted);
  const unsaved = state.git?.leftOut.filter((path) => !fromSetup.has(path)) ?? [];
  if (unsaved.length > 0)
    return [`${loop.workDir} is kept, as it holds files that are never committed: ${listSome(unsaved, 5)}.`];
  const notices = await bringBackNotes(job, loop.workDir);
  await closeLane(job, loop.workDir, { keepBranch: false });
  return notices;
}

function failed({ signal }: Job, detail: string, last: TaskLoop | null): Outcome {
  return { kind: "failed", verdict: signal.aborted ? verdictOf(signal) : { reason: "blocked", detail }, last };
}
