import { checkFromCommand, detectChecks } from "../checks/detect";
import { saveGuardedFiles } from "../checks/weakening/baseline";
import { describeChecks, NO_GIT_NOTICE } from "../core/announcements";
import { messageOf, RalphError } from "../core/failure";
import { ended, isoTime, withHeartbeat } from "../core/lifecycle";
import { listSome, plural } from "../core/text";
import { locateRepository } from "../git/locate";
import { describeGuidance } from "../guidance";
import type { Check, CheckResult } from "../types/checks";
import type { LoopSettings } from "../types/settings";
import type { RalphState } from "../types/state";
import type { CheckRunner } from "../types/turn";
import { guardedFilesPath, writeBaseline } from "./baseline";
import { claimLoop } from "./claim";
import { type Loop, openLoop } from "./loop";
import type { LoopStore } from "./loop-store";
import { type NewLoop, newState } from "./new-state";
import { assertPromptFits, readTask } from "./prompt";
import { pruneOldLoops } from "./prune";
import { absorbCheckOutput, startTracking } from "./tree";
import { type CheckControls, runAllChecks } from "./verify";

export interface StartRequest extends NewLoop, CheckControls {
  store: LoopStore;
  /** With `checks`, for a driver whose checks are functions. */
  runChecks?: CheckRunner;
  /** The files that commits leave out, where the driver knows better than `git status` which are the user's. */
  usersFiles?: string[];
}

export interface Started {
  loop: Loop;
  state: RalphState;
  /** The lines of the start message. */
  notices: string[];
}

/** Checks the request, claims the work tree and takes checkpoint 0. When it throws, no loop is running. */
export async function startLoop(request: StartRequest): Promise<Started> {
  const { store, settings } = request;
  const workDir = request.workDir ?? store.root;
  const prompt = readTask(request.prompt, settings.promptFile);
  if (prompt.trim() === "")
    throw new RalphError("invalid_options", "There is no task. Give a prompt, or --prompt-file PATH.");
  assertPromptFits(prompt);
  if (settings.commit && !locateRepository(workDir)) {
    throw new RalphError(
      "not_a_repository",
      `Commits need a git repository, and ${workDir} is not in one. Run "git init".`,
    );
  }
  const guidance = describeGuidance({ root: workDir, settings });
  const checks = request.checks ?? chooseChecks(workDir, settings);

  const typedPrompt = settings.promptFile === null ? "" : request.prompt;
  const claimed = claimLoop(store, { ...newState({ ...request, prompt, checks }), typedPrompt });
  const loop = { ...openLoop(store, claimed.state), runChecks: request.runChecks };
  try {
    const { state, notices } = await recordStartingPoint(loop, claimed.state, request);
    await pruneOldLoops(store.root);
    return { loop, state, notices: [...claimed.notices, checksLine(state), ...guidance, ...notices] };
  } catch (error) {
    store.update((state) => ended(state, { reason: "error", detail: messageOf(error) }, Date.now()));
    throw error;
  }
}

export function chooseChecks(workDir: string, settings: LoopSettings): Check[] {
  if (!settings.runChecks) return [];
  return settings.checks.length > 0 ? [...new Set(settings.checks)].map(checkFromCommand) : detectChecks(workDir);
}

function checksLine({ checks, settings }: RalphState): string {
  if (checks.length > 0) return describeChecks(checks);
  if (!settings.runChecks) return "Checks are off, so the promise will be unverified.";
  return "No checks were found, so the promise will be unverified until the project has some. Name one with --check CMD.";
}

async function recordStartingPoint(
  loop: Loop,
  state: RalphState,
  request: StartRequest,
): Promise<Omit<Started, "loop">> {
  const { workspace } = loop;
  const { settings, checks } = state;
  const tracking = workspace && (await startTracking(workspace));
  const notices = tracking?.notices ?? [NO_GIT_NOTICE];
  if (!workspace && settings.runChecks && !settings.allowTestChanges) {
    saveGuardedFiles({ root: loop.workDir, checks, path: guardedFilesPath(loop) });
  }

  const uncommitted = request.usersFiles ?? (settings.commit && workspace ? await workspace.uncommittedPaths() : []);
  if (settings.commit && uncommitted.length > 0) {
    notices.push(`Your uncommitted files are left out of the loop's commits: ${listSome(uncommitted, 10)}.`);
  }

  const results = settings.onlyNewFailures ? await runAllChecks(loop, state, request) : [];
  const failed = results.filter(({ status }) => status === "failed");
  if (results.length > 0) notices.push(describeOldFailures(failed));
  const failures = failed.map(({ command, errors }) => ({
    command,
    fingerprints: errors.map((error) => error.fingerprint),
  }));
  writeBaseline(loop, { uncommitted, failures });

  let git = tracking?.git ?? null;
  if (workspace && git && results.length > 0) git = await absorbCheckOutput(workspace, git, []);
  const started = loop.store.change((current) => ({
    ...withHeartbeat(current, Date.now()),
    git,
    told: git ? [] : ["no-git"],
    clock: { ...current.clock, turnStartedAt: isoTime(Date.now()) },
    stalls: { ...current.stalls, visited: git ? [git.startTree.slice(0, 16)] : [] },
  }));
  return { state: started, notices };
}

function describeOldFailures(failed: CheckResult[]): string {
  const count = failed.reduce((sum, { errors }) => sum + errors.length, 0);
  return count === 0
    ? "No check fails before the loop."
    : `Accepting ${plural(count, "failure")} from before the loop.`;
}
