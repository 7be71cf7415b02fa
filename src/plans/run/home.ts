import { existsSync } from "node:fs";
import { join } from "node:path";
import { prepareOwnFiles } from "../../execution/own-files";
import { tryGit } from "../../git/client";
import { locateRepository } from "../../git/locate";
import { resolveCommit } from "../../git/refs";
import { whyBusy } from "../../git/status";
import { addWorktree, removeWorktree } from "../../git/worktrees";
import { worktreeNamed } from "../../runner/worktree";
import { projectDataDir, relativePath } from "../../system/paths";
import { RalphError } from "../../types/ralph-error";
import type { LoopSettings } from "../../types/settings";
import { loadPlan } from "../load";
import type { Plan } from "../plan";
import { runSetup } from "./lane";
import { bringIgnoredInputs } from "./lane-files";

/** Where a run's finished tasks land. */
export interface Home {
  workDir: string;
  load(): Plan;
  /** How many tasks can run at once there. */
  parallel: number;
  notices: string[];
}

interface HomeRequest {
  plan: Plan;
  name: string;
  settings: LoopSettings;
  signal: AbortSignal;
}

/** The project's own folder or, with --worktree, a worktree that every run of that name goes on in. */
export async function openHome(request: HomeRequest): Promise<Home> {
  const { plan, settings } = request;
  const workDir = settings.worktree ? await openWorktree(request) : plan.root;
  const repository = locateRepository(workDir);
  const busy = repository && (await whyBusy(repository));
  if (busy) throw new RalphError("git_failed", `A plan commits each task, and cannot do so now. ${busy}`);

  // A planning folder that is on the branch changes with it.
  const file = relativePath(plan.root, plan.path);
  const isOnBranch =
    settings.worktree &&
    plan.format === "gsd" &&
    (await tryGit({ cwd: workDir, args: ["cat-file", "-e", `HEAD:./${file}`] })).exitCode === 0;
  const load = (): Plan => loadPlan(isOnBranch ? workDir : plan.root, file);
  const obstacle = settings.parallel > 1 ? await whyInOrder(plan, workDir) : null;
  if (obstacle === null) return { workDir, load, parallel: settings.parallel, notices: [] };
  return { workDir, load, parallel: 1, notices: [`The tasks run in order despite --parallel, as ${obstacle}.`] };
}

async function whyInOrder({ format }: Plan, workDir: string): Promise<string | null> {
  if (format !== "gsd") return "this plan does not say which of them are independent";
  const hasCommit = locateRepository(workDir) && (await resolveCommit(workDir, "HEAD"));
  return hasCommit ? null : "worktrees need a git repository with a commit";
}

async function openWorktree({ plan, name, settings, signal }: HomeRequest): Promise<string> {
  const worktree = worktreeNamed(plan.root, name);
  const isNew = !existsSync(worktree.path);
  if (locateRepository(plan.root)) prepareOwnFiles(plan.root);
  const workDir = await addWorktree(worktree);
  if (!isNew) return workDir;
  await bringIgnoredInputs(plan, workDir);
  const problem = await runSetup({
    settings,
    workDir,
    signal,
    logDir: join(projectDataDir(plan.root), "setup"),
    logPrefix: name,
  });
  if (problem === null) return workDir;
  await removeWorktree(worktree);
  throw new RalphError("invalid_options", problem);
}
