import { type Advance, advance, claimsToBeDone } from "../core/advance";
import { withAnswers } from "../core/feedback/guidance";
import { isRunning } from "../core/lifecycle";
import { readTags } from "../core/promise";
import { listSome, plainText, truncate } from "../text/text";
import type { Diff } from "../types/git";
import type { IterationRecord } from "../types/record";
import type { Checkpoints, RalphState } from "../types/state";
import type { Findings, SettlePhase, Tags, Turn } from "../types/turn";
import { absorbCheckOutput, captureTurn, workSignature } from "./checkpoints";
import { type CheckControls, errorsOf, isGreen, verify, weakenedTests } from "./checks";
import { type BranchCommit, commitMessage, commitWork, NO_BRANCH_COMMIT } from "./commit";
import { conclude } from "./end";
import { readRecentRecords, writeRecord } from "./files";
import { guidanceLogPath, type Loop } from "./loop";

export type Settled =
  | {
      kind: "continue" | "paused" | "ended";
      state: RalphState;
      record: IterationRecord;
      diff: Diff | null;
      /** For the user. */
      notices: string[];
    }
  /** The signal was aborted, or the loop was cancelled or replaced meanwhile. The turn was not counted. */
  | { kind: "dropped"; state: RalphState };

/**
 * What happens after every turn, under every driver: snapshot, checks, errors, decide; then guidance, or the ending.
 * Slow work is done first and the state is read again under the lock, so a cancel that came in between wins.
 */
export async function settle(loop: Loop, turn: Turn, controls: SettleControls = {}): Promise<Settled> {
  const before = loop.store.require();
  if (!before.active || before.id !== loop.id) return { kind: "dropped", state: before };
  loop.store.assertTrusted(before);

  const findings = await examine(loop, before, turn, controls);
  const late = await controls.lastLook?.();

  let step = null as Advance | null;
  const saved = loop.store.change((current) => {
    const sameTurn = current.active && current.id === before.id && current.iteration === before.iteration;
    if (!sameTurn || controls.signal?.aborted) return current;
    step = advance(current, {
      turn: { ...turn, ...late },
      findings,
      holdOpen: turn.holdOpen?.() ?? false,
      now: Date.now(),
    });
    writeRecord(loop.dir, step.record);
    return controls.onCounted?.(step.state) ?? step.state;
  });
  if (!step) return { kind: "dropped", state: saved };

  const { decision, record, notices } = step;
  const diff = findings.tree?.diff ?? null;
  if (decision.kind === "end") {
    const end = await conclude(loop, saved);
    return { kind: "ended", state: end.state, record, diff, notices: [...notices, ...end.notices] };
  }
  const advised = decision.kind === "continue" ? await advise(loop, { state: saved, record }, controls) : null;
  const state = advised?.state ?? saved;
  const kind = !state.active || state.id !== loop.id ? "ended" : isRunning(state) ? "continue" : "paused";
  return { kind, state, record: advised?.record ?? record, diff, notices: [...notices, ...(advised?.notices ?? [])] };
}

export interface SettleControls extends CheckControls {
  onPhase?: (phase: SettlePhase) => void;
  /** Called after the slow work and before the decision, for what a driver learns late. */
  lastLook?: () => Promise<Pick<Turn, "usage">>;
  /** The driver's own bookkeeping, saved in the same write that counts the turn. */
  onCounted?: (state: RalphState) => RalphState;
  /** Commits work that has met every other test of being done. Its errors refuse the claim. */
  commitWhenDone?: (work: { git: Checkpoints | null; summary: string }) => Promise<BranchCommit>;
}

const SUMMARY_LENGTH = 1200;

/** The slow half of settling a turn: git and the checks. It holds no lock and writes no state. */
export async function examine(loop: Loop, state: RalphState, turn: Turn, controls: SettleControls): Promise<Findings> {
  const { workspace } = loop;
  const claims = readTags(turn.finalMessage, { promise: state.completionPromise, prompt: state.prompt });
  const claimed = claimsToBeDone(state, claims);
  const summary = summarise(turn.finalMessage, claims);
  const message = commitMessage(`ralph: iteration ${state.iteration + 1} of ${state.name}`, summary);

  controls.onPhase?.("snapshot");
  const tree = workspace && (await captureTurn(workspace, state, message));
  let git = tree?.git ?? null;

  if (state.settings.commit) controls.onPhase?.("commit");
  const branch = state.settings.commit
    ? await commitWork(loop, { git, message, signal: controls.signal })
    : NO_BRANCH_COMMIT;

  controls.onPhase?.("checks");
  const { checks, results, ranNow } = await verify(loop, { state, tree: tree?.to ?? null, claimed }, controls);
  if (workspace && tree && (ranNow || state.settings.commit)) {
    git = await absorbCheckOutput(
      workspace,
      tree.git,
      tree.diff.changes.map(({ path }) => path),
    );
  }

  // An objection is looked at again in each turn until it is met, so that it is not taken for fixed.
  const scrutinised = claimed || state.lastTurn.objected;
  const guarded = scrutinised && state.settings.runChecks && !state.settings.allowTestChanges;
  const checksFoundLate = state.checksFoundLate || checks.length > state.checks.length;
  const objections = [
    ...(guarded ? await weakenedTests(loop, { checks, checksFoundLate, git: tree?.git ?? null }) : []),
    ...(scrutinised ? (turn.objections?.() ?? []) : []),
    ...branch.errors,
  ];
  const isDone = claimed && isGreen(results) && objections.length === 0 && !controls.signal?.aborted;
  const last = (isDone && (await controls.commitWhenDone?.({ git, summary }))) || NO_BRANCH_COMMIT;
  objections.push(...last.errors);
  const checkErrors = errorsOf(results);
  const artifacts = new Set(git?.artifacts.map(({ path }) => path));
  return {
    ...{ claims, summary, checks, checksFoundLate, results, checkErrors, objections, git },
    green: isGreen(results) && objections.length === 0,
    tree,
    branchCommit: last.commit ?? branch.commit,
    acted: tree ? tree.diff.changes.some(({ path }) => !artifacts.has(path)) : turn.usedTools,
    signature: workspace && git && (await workSignature(workspace, git, checks.length > 0)),
    untouchedFailures: state.told.includes("untouched") ? null : await untouchedFailures(loop, git, checkErrors),
  };
}

function summarise(finalMessage: string, claims: Tags): string {
  const text = plainText(finalMessage.slice(0, SUMMARY_LENGTH * 4));
  return truncate((claims.promised ? text.replace(/<promise>[^<]*<\/promise>/gi, "") : text).trim(), SUMMARY_LENGTH);
}

/** The files with errors that the loop has not changed, named for the user; null when there are none. */
async function untouchedFailures(
  loop: Loop,
  git: Checkpoints | null,
  errors: Findings["checkErrors"],
): Promise<string | null> {
  const files = new Set(errors.flatMap(({ file }) => file ?? []));
  if (!loop.workspace || !git || files.size === 0) return null;
  const touched = (await loop.workspace.changedPaths(git.startTree, git.baseTree)).map(({ path }) => path);
  // Some tools print only the end of a path.
  const untouched = [...files].filter((file) => !touched.some((path) => path === file || path.endsWith(`/${file}`)));
  return untouched.length > 0 ? listSome(untouched, 3) : null;
}

const TURNS_DESCRIBED = 3;
const QUERIED_KEPT = 500;

interface Advised {
  state: RalphState;
  record: IterationRecord;
  notices: string[];
}

/** Looks up an error that will not go away. Null when there is none. */
export async function advise(
  loop: Loop,
  { state, record }: Omit<Advised, "notices">,
  controls: SettleControls,
): Promise<Advised | null> {
  if (!state.settings.guidance || !state.errors.some((error) => error.seen >= 2)) return null;
  controls.onPhase?.("guidance");
  const { seekGuidance } = await import("../guidance");
  const timeLeft = (controls.deadline ?? Infinity) - Date.now();
  const { note, queried, memory, notices } = await seekGuidance({
    root: loop.workDir,
    settings: {
      ...state.settings,
      guidanceTimeoutMs: Math.max(1, Math.min(state.settings.guidanceTimeoutMs, timeLeft)),
    },
    task: state.prompt,
    errors: state.errors,
    tried: () => readRecentRecords(loop.dir, state.iteration, TURNS_DESCRIBED).map(({ summary }) => summary),
    queried: state.queriedErrors,
    memory: state.guidanceMemory,
    logPath: guidanceLogPath(loop),
    signal: controls.signal,
  });
  const advised = loop.store.change((current) => {
    if (current.id !== state.id) return current;
    const queriedErrors = [...new Set([...current.queriedErrors, ...(queried ? [queried] : [])])].slice(-QUERIED_KEPT);
    const remembering = { ...current, queriedErrors, guidanceMemory: memory };
    if (!note) return remembering;
    const others = current.guidanceNotes.filter(({ fingerprint }) => fingerprint !== note.fingerprint);
    return withAnswers(remembering, [note, ...others]);
  });
  if (note) writeRecord(loop.dir, { ...record, guidance: note });
  return { state: advised, record: { ...record, guidance: note }, notices };
}
