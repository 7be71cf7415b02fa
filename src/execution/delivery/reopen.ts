import { branchTip } from "../../git/branches";
import type { Loop } from "../loop";
import { branchIsGone, claimWorktree, clearUpAfterKill, worktreeOf } from "./worktree";

/** Before a resume: refuses a loop whose work has been merged or discarded, as it would start again from nothing. */
export async function assertWorkIsThere(loop: Loop): Promise<void> {
  const before = loop.state();
  if (before.active || before.workDir === null) return;
  await clearUpAfterKill(loop);
  const state = loop.state();
  const worktree = worktreeOf(loop, state);
  if (!worktree || !(state.delivery.removal || state.end?.reason === "complete")) return;
  if (!(await branchTip(worktree.root, worktree.branch))) throw branchIsGone(worktree);
  await claimWorktree(loop);
}
