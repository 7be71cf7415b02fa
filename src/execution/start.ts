import { checkFromCommand, detectChecks } from "../checks/detect";
import { ended, isoTime, withHeartbeat } from "../core/lifecycle";
import { describeChecks, NO_GIT_NOTICE } from "../core/messages";
import { locateRepository } from "../git/repository";
import { saveGuardedFiles } from "../guard/files";
import { describeGuidance } from "../guidance";
import { listSome, plural } from "../text/text";
import type { Check } from "../types/errors";
import { messageOf, RalphError } from "../types/ralph-error";
import type { LoopSettings } from "../types/settings";
import type { Checkpoints, RalphState } from "../types/state";
import type { CheckRunner } from "../types/turn";
import { guardedFilesPath, writeBaseline } from "./baseline";
import { pruneOldLoops } from "./catalog";
import { absorbCheckOutput, firstCheckpoint, treeSignature } from "./checkpoints";
import { type CheckControls, runAllChecks } from "./checks";
import { type Loop, type NewLoop, newState, openLoop } from "./loop";
import { claimLoop } from "./occupancy";
import { assertPromptFits, readTask } from "./prompt";
import type { LoopStore } from "./store";

export interface StartRequest extends NewLoop, StartingPointRequest {
  store: LoopStore;
  /** With `checks`, for a driver whose checks are functions. */
  runChecks?: CheckRunner;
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
    // A caller that brings its own checks knows them.
    const chosen = request.checks && request.runChecks ? [] : [checksLine(state, workDir)];
    return { loop, state, notices: [...claimed.notices, ...chosen, ...guidance, ...notices] };
  } catch (error) {
    store.update((state) => ended(state, { reason: "error", detail: messageOf(error) }, Date.now()));
    throw error;
  }
}

export function chooseChecks(workDir: string, settings: LoopSettings): Check[] {
  if (!settings.runChecks) return [];
  return settings.checks.length > 0 ? [...new Set(settings.checks)].map(checkFromCommand) : detectChecks(workDir);
}

function checksLine({ checks, settings }: RalphState, workDir: string): string {
  if (checks.length > 0) return describeChecks(checks);
  if (!settings.runChecks) return "Checks are off, so the promise will be unverified.";
  const top = locateRepository(workDir)?.workTree;
  const above = top && detectChecks(top).length > 0 ? `, or start from ${top}, which has some` : "";
  return `No checks were found, so the promise will be unverified until the project has some. Name one with --check CMD${above}.`;
}

export interface StartingPointRequest extends CheckControls {
  /** The files that commits leave out, where the driver knows better than `git status` which are the user's. */
  usersFiles?: string[];
}

/**
 * Records how the project is before the first turn. The user may cut this short and resume the loop later, so each
 * part is saved before the next and slower one begins.
 */
export async function recordStartingPoint(
  loop: Loop,
  state: RalphState,
  request: StartingPointRequest,
): Promise<{ state: RalphState; notices: string[] }> {
  const { workspace } = loop;
  const { settings, checks } = state;
  const uncommitted = request.usersFiles ?? (settings.commit && workspace ? await workspace.uncommittedPaths() : []);
  writeBaseline(loop, { uncommitted, failures: [] });

  const tracking = workspace && (await firstCheckpoint(workspace));
  if (!workspace && settings.runChecks && !settings.allowTestChanges) {
    saveGuardedFiles({ root: loop.workDir, checks, path: guardedFilesPath(loop) });
  }
  const started = saveStart(loop, tracking?.git ?? null);
  const notices = tracking?.notices ?? [NO_GIT_NOTICE];
  if (settings.commit && uncommitted.length > 0) {
    notices.push(`Your uncommitted files are left out of the loop's commits: ${listSome(uncommitted, 10)}.`);
  }
  if (!settings.onlyNewFailures || checks.length === 0) return { state: started, notices };

  const failures = (await runAllChecks(loop, state, request))
    .filter(({ status }) => status === "failed")
    .map(({ command, errors }) => ({ command, fingerprints: errors.map((error) => error.fingerprint) }));
  writeBaseline(loop, { uncommitted, failures });
  const git = workspace && started.git && (await absorbCheckOutput(workspace, started.git, []));
  const count = failures.flatMap(({ fingerprints }) => fingerprints).length;
  return { state: saveStart(loop, git), notices: [...notices, describeOldFailures(count)] };
}

/** For a resume: records the starting point, if the loop's start failed or was killed before checkpoint 0. */
export async function finishStart(
  loop: Loop,
  state: RalphState,
  controls: CheckControls,
): Promise<{ state: RalphState; notices: string[] }> {
  const isUnfinished = state.iteration === 0 && state.git === null && !state.told.includes("no-git");
  return isUnfinished ? recordStartingPoint(loop, state, controls) : { state, notices: [] };
}

function saveStart(loop: Loop, git: Checkpoints | null): RalphState {
  return loop.store.change((current) => ({
    ...withHeartbeat(current, Date.now()),
    git,
    told: git ? [] : ["no-git"],
    clock: { ...current.clock, turnStartedAt: isoTime(Date.now()) },
    stalls: { ...current.stalls, visited: git ? [treeSignature(git.startTree)] : [] },
  }));
}

function describeOldFailures(count: number): string {
  if (count === 0) return "No check fails before the loop.";
  const caveat =
    'A check that stops at its first failure, such as "a && b", hides new ones: give each part its own --check.';
  return `Accepting ${plural(count, "failure")} from before the loop. ${caveat}`;
}
