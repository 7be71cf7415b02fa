import { join } from "node:path";
import { runChecks } from "../../checks/run";
import { describeError } from "../../core/error-history";
import { removeWorktree } from "../../git/worktrees";
import { createRunWorktree, discardWorktree, worktreeAround } from "../../runner/worktree";
import { oneLine, safeName } from "../../text/text";
import type { LoopSettings } from "../../types/settings";
import type { Job } from "./context";
import { bringIgnoredInputs } from "./lane-files";

// A lane is a worktree that one task has to itself, on a branch of its own.

/** Gives the project folder in a new lane that starts from the present base, or why it could not be prepared. */
export async function openLane(job: Job): Promise<{ workDir: string } | { problem: string }> {
  const { home, plan, task, ledger, queues } = job;
  const { root } = home.store;
  const name = `${ledger.state.name}-${safeName(task.id.toLowerCase())}`;
  const workDir = await queues.worktrees(async () =>
    createRunWorktree(root, name, (await home.workspace?.head()) ?? undefined),
  );
  await bringIgnoredInputs(plan, workDir);
  const problem = await setUpLane(job, workDir);
  if (problem === null) return { workDir };
  await closeLane(job, workDir, { keepBranch: false });
  return { problem };
}

export function closeLane(
  { home, queues }: Job,
  workDir: string,
  { keepBranch }: { keepBranch: boolean },
): Promise<void> {
  return queues.worktrees(() =>
    (keepBranch ? removeWorktree : discardWorktree)(worktreeAround(home.store.root, workDir)),
  );
}

export function setUpLane({ home, task, ledger, emit, signal }: Job, workDir: string): Promise<string | null> {
  const { settings } = ledger.state;
  if (settings.setup !== null) emit({ type: "phase", phase: "checks", command: settings.setup });
  return runSetup({ settings, workDir, logDir: join(home.dir, "setup"), logPrefix: safeName(task.id), signal });
}

/** Runs --setup, if there is one. Gives what went wrong. */
export async function runSetup(request: {
  settings: LoopSettings;
  workDir: string;
  logDir: string;
  logPrefix: string;
  signal: AbortSignal;
}): Promise<string | null> {
  const { setup, checkTimeoutMs: timeoutMs } = request.settings;
  if (setup === null) return null;
  const checks = [{ kind: "check" as const, command: setup }];
  const [result] = await runChecks({ ...request, checks, cwd: request.workDir, timeoutMs });
  if (result?.status === "passed") return null;
  const log = result?.logPath ? ` Its output: ${join(request.workDir, result.logPath)}` : "";
  const [error] = result?.errors ?? [];
  return `--setup failed in the worktree${error ? ` (${oneLine(describeError(error), 300)})` : ""}.${log}`;
}
