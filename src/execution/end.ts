import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Ending, NO_USAGE } from "../core/budgets";
import { elapsedMs, ended } from "../core/lifecycle";
import { describeEnding, escalationMarkdown } from "../core/messages";
import { bestIteration, commandFor, nextSteps } from "../core/next-steps";
import { loopRef } from "../git/checkpoints";
import { escalationsDir, mswDir, relativePath, writeAtomic } from "../system/files";
import { runProcess, shellInvocation } from "../system/run-process";
import { writeStored } from "../system/stored";
import { redactSecrets } from "../text/redact";
import { listSome, oneLine, sentence } from "../text/text";
import { type End, ESCALATION_VERSION, type Escalation } from "../types/ending";
import { messageOf } from "../types/ralph-error";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import { editedUsersFiles } from "./commit";
import { ignoreLeftovers, readRecords } from "./files";
import type { Loop } from "./loop";
import type { LoopStore } from "./store";

export interface Finished {
  state: RalphState;
  /** For the user. */
  notices: string[];
}

/** Ends a loop from outside a settled turn: a cancel, a crash, a time-out. End one that has ended does nothing. */
export async function endLoop(loop: Loop, why: Ending): Promise<Finished> {
  let endedHere = false;
  const state = loop.store.change((current) => {
    endedHere = current.active && current.id === loop.id;
    return endedHere ? ended(current, why, Date.now()) : current;
  });
  if (!endedHere || !loop.store.isTrusted(state)) return { state, notices: [] };
  return conclude(loop, state, { unsavedWork: true });
}

/** The one way out: checkpoint, report, notify. A step that fails is named, and the others still run. */
export async function conclude(loop: Loop, endedState: RalphState, { unsavedWork = false } = {}): Promise<Finished> {
  let state = endedState;
  const notices: string[] = [];
  const attempt = async (what: string, step: () => Promise<void> | void): Promise<void> => {
    try {
      await step();
    } catch (error) {
      notices.push(`Could not ${what}: ${messageOf(error)}`);
    }
  };
  const amend = (change: (current: RalphState) => RalphState): void => {
    state = change(state);
    loop.store.update((current) => (current.id === state.id && !current.active ? change(current) : current));
  };

  await attempt("save a last checkpoint", async () => {
    const lastCommit = unsavedWork ? await checkpointUnsavedWork(loop, state) : null;
    if (lastCommit) amend((current) => ({ ...current, git: current.git && { ...current.git, lastCommit } }));
  });
  await attempt("look for uncommitted work", async () => {
    const left = state.settings.commit ? await editedUsersFiles(loop, state.git) : [];
    if (left.length > 0)
      notices.push(`Changed but not committed, as you had uncommitted work in them: ${listSome(left, 10)}.`);
  });
  await attempt("write the report", () => {
    if (state.end?.reportPath) return; // A plan points to the report of its task.
    if (!state.end || state.end.reason === "complete" || state.end.reason === "cancelled") return;
    const { root } = loop.store;
    const path = saveEscalation(buildEscalation(state, state.end, readRecords(loop.dir)), escalationsDir(root));
    amend((current) => ({ ...current, end: current.end && { ...current.end, reportPath: relativePath(root, path) } }));
  });
  await attempt("run --on-end", () => runOnEnd(loop.store, state));
  return { state, notices };
}

/** Saves what a turn that was cut short has done so far, as the checkpoint `end`. */
export async function checkpointUnsavedWork({ workspace }: Loop, { git }: RalphState): Promise<string | null> {
  if (!workspace || !git) return null;
  const { tree } = await workspace.snapshot();
  if (tree === git.baseTree) return null;
  return workspace.checkpoint({ tree, label: "end", parent: git.lastCommit, message: "ralph: unfinished turn" });
}

export function buildEscalation(state: RalphState, end: End, records: IterationRecord[]): Escalation {
  const best = bestIteration(records);
  return {
    version: ESCALATION_VERSION,
    loopId: state.id,
    name: state.name,
    createdAt: end.at,
    reason: end.reason,
    summary: end.detail,
    task: state.prompt,
    iterations: state.iteration,
    attempts: records.map(({ iteration, summary, diff, errorCount }) => ({
      iteration,
      summary,
      filesChanged: diff?.filesChanged ?? 0,
      errorCount,
    })),
    lastErrors: state.errors,
    checkpointCommit: state.git?.lastCommit ?? null,
    bestIteration: best?.iteration ?? null,
    usage: state.usage ?? NO_USAGE,
    nextSteps: nextSteps(state, best),
  };
}

/** Writes `<loopId>.md` and its JSON twin in `dir`, and gives the path of the first. */
export function saveEscalation(report: Escalation, dir: string): string {
  const path = join(dir, `${report.loopId}.md`);
  writeStored(join(dir, `${report.loopId}.json`), report);
  // The Markdown is what gets pasted into tickets and chats.
  writeAtomic(path, redactSecrets(escalationMarkdown(report)));
  return path;
}

const ON_END_TIMEOUT_MS = 60_000;

/** A loop that has not ended, but will not move until a person or a service does. */
export interface Wait {
  reason: "permission_prompt" | "api_error" | "rate_limit";
  detail: string;
}

/** Runs the user's --on-end command, if any, with the result on stdin. Throws when it fails. */
export async function runOnEnd(store: LoopStore, state: RalphState, wait?: Wait): Promise<void> {
  const command = state.settings.onEnd;
  if (command === null) return;
  store.assertTrusted(state);
  let stderr = "";
  const outcome = await runProcess({
    ...shellInvocation(command),
    cwd: store.root,
    input: `${JSON.stringify(resultOf(store.root, state, wait))}\n`,
    timeoutMs: ON_END_TIMEOUT_MS,
    onOutput: (chunk, stream) => {
      if (stream === "stderr") stderr = (stderr + chunk).slice(-300);
    },
  });
  if (outcome.kind === "not_started") throw outcome.error;
  if (outcome.kind !== "exited") throw new Error("it was still running after a minute, and was ended.");
  if (outcome.exitCode !== 0) throw new Error(`it exited with ${outcome.exitCode}. ${oneLine(stderr, 300)}`);
}

function resultOf(root: string, state: RalphState, wait: Wait | undefined): object {
  return {
    version: 1,
    event: wait ? "waiting" : "end",
    success: state.end?.reason === "complete",
    reason: (wait ?? state.end)?.reason,
    detail: (wait ?? state.end)?.detail,
    id: state.id,
    name: state.name,
    driver: state.driver,
    project: root,
    task: oneLine(state.prompt, 200),
    iterations: state.iteration,
    elapsedMs: elapsedMs(state, Date.now()),
    usage: state.usage,
    errorCount: state.errorCount,
    checkpointCommit: state.git?.lastCommit ?? null,
    reportPath: state.end?.reportPath ? join(root, state.end.reportPath) : null,
  };
}

export interface Closed extends Finished {
  /** What happened and what to type next. */
  message: string;
}

/** Why a loop cannot go on, if something that it needs has been deleted. */
export function whatIsMissing({ store, workDir }: Loop): Ending | null {
  const gone = [store.root, mswDir(store.root), store.statePath, workDir].find((path) => !existsSync(path));
  return gone === undefined ? null : { reason: "error", detail: `${gone} was deleted, so the loop has ended.` };
}

/** Ends the loop with `ending`, unless it has ended. `known` stands in for a state that is lost. Never throws. */
export async function closeLoop(loop: Loop, known: RalphState, ending: Ending): Promise<Closed> {
  try {
    const { state, notices } = await endLoop(loop, ending);
    if (state.id !== loop.id) throw new Error("Another loop has taken its name.");
    const goOn = state.end?.reason === "cancelled" ? `\nTo go on: ${commandFor(state, "resume")}` : "";
    return { state, notices, message: describeEnding(state) + goOn };
  } catch (error) {
    return closeWithoutState(loop, known, whatIsMissing(loop)?.detail ?? sentence(messageOf(error)));
  }
}

async function closeWithoutState(loop: Loop, known: RalphState, cause: string): Promise<Closed> {
  const { root } = loop.store;
  const refs = loopRef(loop.id);
  const kept =
    known.git && existsSync(root) ? ` Its checkpoints are safe in git. List them with: git for-each-ref ${refs}` : "";
  const state = ended({ ...known, active: true }, { reason: "error", detail: cause + kept }, Date.now());
  const steps = [
    () => ignoreLeftovers(root),
    () => checkpointUnsavedWork(loop, state),
    () => runOnEnd(loop.store, state),
  ];
  const notices: string[] = [];
  for (const step of existsSync(root) ? steps : []) {
    try {
      await step();
    } catch (error) {
      notices.push(`While ending: ${messageOf(error)}`);
    }
  }
  const goOn = loop.store.canResume() ? `\nOnce that is fixed: ${commandFor(state, "resume")}` : "";
  return { state, notices, message: cause + kept + goOn };
}
