import { existsSync } from "node:fs";
import { resolveCommit } from "../../git/checkpoints";
import { git, tryGit } from "../../git/client";
import { locateRepository } from "../../git/repository";
import { currentBranch } from "../../git/worktrees";
import { type RunWorktree, worktreeNamed } from "../../runner/worktree";
import { oneLine } from "../../text/text";
import type { LoopSettings } from "../../types/settings";
import type { Plan } from "../plan";

/** The worktree that --worktree asks for, on the branch that the plan names if that can be. Any other case is told. */
export async function placeFor(request: {
  plan: Plan;
  name: string;
  settings: LoopSettings;
}): Promise<{ worktree: RunWorktree | null; notices: string[] }> {
  const { root, branch } = request.plan;
  const usual = request.settings.worktree ? worktreeNamed(root, request.name) : null;
  if (!branch || !locateRepository(root)) return { worktree: usual, notices: [] };
  const named = `The plan names the branch ${oneLine(branch, 200)}`;
  if (!usual) {
    const current = await currentBranch(root);
    const notice = `${named}, but the work stays on ${current ?? "a detached HEAD"}. To use that branch, switch to it or add --worktree.`;
    return { worktree: null, notices: current === branch ? [] : [notice] };
  }
  const obstacle = await whyNotOn(branch, usual);
  if (obstacle) return { worktree: usual, notices: [`${named}, but ${obstacle}. The work goes on ${usual.branch}.`] };
  return { worktree: { ...usual, branch }, notices: [] };
}

async function whyNotOn(branch: string, { root: cwd, path, branch: usual }: RunWorktree): Promise<string | null> {
  if (branch === usual || (existsSync(path) && (await currentBranch(path)) === branch)) return null;
  const ref = `refs/heads/${branch}`;
  const isName =
    !/^-|^HEAD$|\0/.test(branch) && (await tryGit({ cwd, args: ["check-ref-format", ref] })).exitCode === 0;
  if (!isName) return "git allows no such name";
  if (await resolveCommit(cwd, `refs/heads/${usual}`)) return "an earlier run has begun on another";
  const worktrees = (await git({ cwd, args: ["worktree", "list", "--porcelain"] })).toString().split("\n\n");
  const isTaken = worktrees.some(
    (entry) => entry.split("\n").includes(`branch ${ref}`) && !entry.includes("\nprunable"),
  );
  return isTaken ? "that one is checked out" : null;
}
