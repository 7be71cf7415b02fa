import { readClaims } from "../core/claims";
import { claimsToBeDone } from "../core/decide";
import { listSome, plainText, truncate } from "../text/text";
import type { Claims, Findings } from "../types/findings";
import type { GitProgress, RalphState } from "../types/state";
import type { SettlePhase, Turn } from "../types/turn";
import { type BranchCommit, commitMessage, commitWork, NO_BRANCH_COMMIT } from "./branch-commit";
import type { Loop } from "./loop";
import { absorbCheckOutput, captureTurn, workSignature } from "./tree";
import { type CheckControls, errorsOf, isGreen, verify, weakenedTests } from "./verify";

export interface SettleControls extends CheckControls {
  onPhase?: (phase: SettlePhase) => void;
  /** Called after the slow work and before the decision, for what a driver learns late. */
  lastLook?: () => Promise<Pick<Turn, "usage">>;
  /** The driver's own bookkeeping, saved in the same write that counts the turn. */
  onCounted?: (state: RalphState) => RalphState;
  /** Commits work that has met every other test of being done. Its errors refuse the claim. */
  commitWhenDone?: (work: { git: GitProgress | null; summary: string }) => Promise<BranchCommit>;
}

const SUMMARY_LENGTH = 1200;

/** The slow half of settling a turn: git and the checks. It holds no lock and writes no state. */
export async function examine(loop: Loop, state: RalphState, turn: Turn, controls: SettleControls): Promise<Findings> {
  const { workspace } = loop;
  const claims = readClaims(turn.finalMessage, { promise: state.completionPromise, prompt: state.prompt });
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

function summarise(finalMessage: string, claims: Claims): string {
  const text = plainText(finalMessage.slice(0, SUMMARY_LENGTH * 4));
  return truncate((claims.promised ? text.replace(/<promise>[^<]*<\/promise>/gi, "") : text).trim(), SUMMARY_LENGTH);
}

/** The files with errors that the loop has not changed, named for the user; null when there are none. */
async function untouchedFailures(
  loop: Loop,
  git: GitProgress | null,
  errors: Findings["checkErrors"],
): Promise<string | null> {
  const files = new Set(errors.flatMap(({ file }) => file ?? []));
  if (!loop.workspace || !git || files.size === 0) return null;
  const touched = (await loop.workspace.changedPaths(git.startTree, git.baseTree)).map(({ path }) => path);
  // Some tools print only the end of a path.
  const untouched = [...files].filter((file) => !touched.some((path) => path === file || path.endsWith(`/${file}`)));
  return untouched.length > 0 ? listSome(untouched, 3) : null;
}
