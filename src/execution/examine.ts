import { claimsToBeDone } from "../core/advance";
import { handOverFrom } from "../core/feedback/hand-over";
import { ownerOf } from "../core/next-steps";
import { readTags } from "../core/promise";
import { isGreen } from "../core/proof";
import { plainText, truncate } from "../text/text";
import type { Conversation, RalphState } from "../types/state";
import type { Findings, SettlePhase, Tags, Turn } from "../types/turn";
import { absorbCheckOutput, captureTurn, uncheckedWork, watchCheckOutput, workSignature } from "./checkpoints";
import type { CheckControls } from "./checks";
import { checkTurn, errorsOf, rerunTurnedGreen } from "./checks";
import { commitCheckedFiles, commitMessage, commitWork, NO_BRANCH_COMMIT } from "./commit";
import type { Gate, GateRequest } from "./gates";
import { askGates } from "./gates";
import { assertInPlace, inPlace, lookAtHead } from "./head";
import type { Loop } from "./loop";
import { nameLostWork } from "./lost-work";
import { withIgnoredFiles } from "./unsaved";

const SUMMARY_LENGTH = 1200;

export interface SettleControls extends CheckControls, Pick<GateRequest, "waitOut"> {
  /** Asked after the engine's own. */
  gates?: Gate[];
  onPhase?: (phase: SettlePhase) => void;
  /** Called after the slow work and before the decision, for what a driver learns late. */
  lastLook?: () => Promise<Pick<Turn, "usage">>;
  /** Asked under the state's lock, so that no note slips in while the loop finishes. It must not write the state. */
  hasUnreadNote?: () => boolean;
  /** The plugin's part of the state after the turn, saved in the same write that counts it. */
  conversationAfter?: (counted: RalphState) => Conversation;
}

interface Examined extends Findings {
  /** For the user. */
  notices: string[];
  /** A note that comes after a task's commit is for the next task. */
  heedsNote: "yes" | "no" | "if_unread";
}

/** The slow half of settling a turn: git, the checks and the gates. It holds no lock. */
export async function examine(loop: Loop, state: RalphState, turn: Turn, controls: SettleControls): Promise<Examined> {
  const { workspace } = loop;
  const { signal, onPhase, waitOut, gates = [] } = controls;
  const tags = readTags(turn.finalMessage, { promise: state.completionPromise, prompt: state.prompt });
  const claimed = claimsToBeDone(state, tags);
  const finalMessage = handOverFrom(withoutPromise(turn.finalMessage, tags));
  const summary = truncate(finalMessage, SUMMARY_LENGTH);
  const message = commitMessage(`ralph: iteration ${state.iteration + 1} of ${state.name}`, summary);

  onPhase?.("snapshot");
  const checkpointed = workspace && (await captureTurn(workspace, state, message));
  let git = checkpointed && (await withIgnoredFiles(loop, state, checkpointed.git));
  const edited = checkpointed?.diff.changes.map(({ path }) => path) ?? [];
  const notices = git ? await nameLostWork(loop, { git: state.git ?? git, tree: git.baseTree, changed: edited }) : [];

  if (state.settings.commit) onPhase?.("commit");
  let branch = state.settings.commit ? await commitWork(loop, { git, message, signal }) : NO_BRANCH_COMMIT;

  onPhase?.("checks");
  const sortOutput = git && watchCheckOutput(loop.workDir, git);
  let checked = await checkTurn(loop, { state, tree: checkpointed?.to ?? null, claimed }, controls);
  // The user may have pulled while they ran.
  const moved = inPlace(await lookAtHead(loop, { ...state, git }));
  notices.push(...moved.notices);
  git = moved.state.git;
  if (moved.hasTheirs && claimed) checked = await checkTurn(loop, { state, tree: null, claimed }, controls);
  const { checks, results: firstResults, ranNow } = checked;
  const unchecked = workspace && ranNow ? [...edited, ...(await uncheckedWork(workspace, state))] : edited;
  if (git && sortOutput && ranNow) git = sortOutput(git);
  if (workspace && git && (ranNow || state.settings.commit)) git = await absorbCheckOutput(workspace, git, unchecked);

  const signature = workspace && git && (await workSignature(workspace, git, checks.length > 0));
  const isDoubtful = claimed && isGreen(firstResults) && ownerOf(state) !== "program";
  const { results, turnedGreen } = await rerunTurnedGreen(
    loop,
    { state, results: firstResults, signature: isDoubtful ? signature : null },
    controls,
  );
  if (workspace && git && (turnedGreen.length > 0 || isGreen(results) !== isGreen(firstResults)))
    git = await absorbCheckOutput(workspace, git, unchecked);

  const checksFoundLate = state.checksFoundLate || checks.length > state.checks.length;
  if (state.settings.commit && ranNow && checkpointed && git && !signal?.aborted) {
    const checkedState = { ...state, checks, git };
    const request = { ...controls, message, hasPassed: claimed && isGreen(results) };
    ({ branch, git } = await commitCheckedFiles({ loop, state: checkedState }, { checkpointed, branch }, request));
  }

  // A gate that commits must not be asked about work that a note is about to change.
  let waitsForNote = false;
  const mustWait = (): boolean => {
    waitsForNote ||= controls.hasUnreadNote?.() ?? false;
    return waitsForNote;
  };
  const answer = await askGates(
    { loop, state: { ...state, checks, checksFoundLate, git }, turn, summary, results, turnedGreen, signal, waitOut },
    { gates, claimed, green: isGreen(results) && branch.errors.length === 0, onPhase, mustWait },
  );
  if (workspace && git && answer.commit) git = await absorbCheckOutput(workspace, git, unchecked);
  if (claimed) await assertInPlace(loop);
  const objections = [...answer.objections, ...branch.errors];
  const checkErrors = errorsOf(results);
  const artifacts = new Set(git?.artifacts.map(({ path }) => path));
  return {
    ...{ tags, summary, finalMessage, checks, checksFoundLate, results, checkErrors, objections, git, checkpointed },
    green: isGreen(results) && objections.length === 0,
    earlierObjections: answer.earlierObjections ?? [],
    branchCommit: answer.commit ?? branch.commit,
    acted: checkpointed ? edited.some((path) => !artifacts.has(path)) : turn.usedTools,
    signature,
    proof: answer.proof ?? null,
    leftToUser: answer.leftToUser ?? null,
    notices,
    heedsNote: waitsForNote ? "yes" : answer.commit ? "no" : "if_unread",
  };
}

function withoutPromise(finalMessage: string, tags: Tags): string {
  const text = plainText(finalMessage);
  return (tags.promised ? text.replace(/<promise>[^<]*<\/promise>/gi, "") : text).trim();
}
