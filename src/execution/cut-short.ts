import { isMidTurn } from "../core/lifecycle";
import type { Checkpoints, RalphState } from "../types/state";
import { checkpointUnfinishedTurn } from "./checkpoints";
import { lookAtHead } from "./head";
import type { Loop } from "./loop";
import { withIgnoredFiles } from "./unsaved";
import { noteUsersEdits } from "./users-files";

/**
 * For a loop that stops outside a settled turn: saves the turn's work so far, told apart from other people's commits.
 * `before` is the state just before the stop.
 */
export async function checkpointsAfterCut(
  loop: Loop,
  before: RalphState,
  { isStored = true } = {},
): Promise<Checkpoints | null> {
  const { state, away } = await lookAtHead(loop, before);
  if (!state.git) return null;
  // The checkpoint takes in what the user has changed during a pause, which must not pass for the loop's work.
  if (isStored) await noteUsersEdits(loop, state);
  const git = isMidTurn(state) ? await withIgnoredFiles(loop, state, state.git) : state.git;
  const commit = await checkpointUnfinishedTurn(loop, state, { isAway: away !== null });
  if (commit) return { ...git, lastCommit: commit, unfinished: commit };
  // What an earlier stop has saved is gone from the files, or has been committed since.
  return git.unfinished && away === null ? { ...git, unfinished: null } : git;
}
