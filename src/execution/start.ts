import { copyFileSync, existsSync } from "node:fs";
import { checkFromCommand, detectChecks } from "../checks/detect";
import { endingFromError } from "../core/endings";
import { ended, turnStarted, withHeartbeat } from "../core/lifecycle";
import { describeChecks, NO_GIT_NOTICE } from "../core/messages";
import { refuseOldGit } from "../git/client";
import { locateRepository } from "../git/repository";
import { openWorkspace } from "../git/workspace";
import { saveGuardedFiles } from "../guard/files";
import { describeGuidance } from "../guidance";
import { requireShell } from "../system/programs";
import { plural } from "../text/text";
import type { Check } from "../types/errors";
import { RalphError } from "../types/ralph-error";
import type { LoopSettings } from "../types/settings";
import type { Checkpoints, RalphState } from "../types/state";
import { guardedFilesPath, readBaseline, writeBaseline } from "./baseline";
import { pruneOldLoops, retire } from "./catalog";
import { absorbCheckOutput, firstCheckpoint, treeSignature } from "./checkpoints";
import { type CheckControls, runAllChecks } from "./checks";
import { commitsWork, describeUsersFiles, findUsersFiles, unfinishedWork } from "./commit";
import type { LoopAndState } from "./loop";
import { type Loop, type NewLoop, newState, openLoop } from "./loop";
import { occupy } from "./occupancy";
import { assertPromptFits, readTask } from "./prompt";
import type { LoopStore } from "./store";
import { changeLoop } from "./store";

export interface StartRequest extends NewLoop, CheckControls, Pick<Loop, "parent" | "runChecks"> {
  store: LoopStore;
  /** An earlier loop on the same task, whose unfinished work and errors this one takes over. */
  continues?: LoopAndState | null;
  /** The files that commits leave out, where the driver knows better than `git status` which are the user's. */
  usersFiles?: string[];
  /** More files that commits leave out, changed or not. */
  neverCommitted?: string[];
  /** What the checks of earlier loops have left uncommitted. */
  artifacts?: Checkpoints["artifacts"];
}

export interface Started extends LoopAndState {
  /** The lines of the start message. */
  notices: string[];
}

/** Checks the request, occupies the files and takes checkpoint 0. When it throws, no loop is running. */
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
  if ((checks.length > 0 && !request.runChecks) || settings.agentCommand !== null) requireShell();
  if (!request.parent) await refuseOldGit(workDir);

  const typedPrompt = settings.promptFile === null ? "" : request.prompt;
  const fresh = { ...newState({ ...request, prompt, checks }), typedPrompt };
  const created = occupy({ store, state: fresh }, () => ({ notices: retire(store), state: store.create(fresh) }));
  const { parent, runChecks, continues, taskContext = null } = request;
  const loop = openLoop(store, created.state, { parent, runChecks });
  try {
    const { notices } = await recordStartingPoint(loop, created.state, request);
    if (continues) await takeOver(loop, continues);
    if (parent) changeLoop(parent, (plan) => ({ ...plan, taskContext }));
    else await pruneOldLoops(store.root);
    const state = loop.state();
    // A caller that brings its own checks knows them.
    const chosen = request.checks && request.runChecks ? [] : [checksLine(state, workDir)];
    return { loop, state, notices: [...created.notices, ...chosen, ...guidance, ...notices] };
  } catch (error) {
    store.update((state) => (state.id === loop.id ? ended(state, endingFromError(error), Date.now()) : state));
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

/**
 * Records how the project is before the first turn. The user may cut this short and resume the loop later, so each
 * part is saved before the next and slower one begins.
 */
async function recordStartingPoint(
  loop: Loop,
  state: RalphState,
  request: Partial<StartRequest>,
): Promise<{ state: RalphState; notices: string[] }> {
  const { workspace } = loop;
  const { settings, checks } = state;
  const { continues, artifacts = [], neverCommitted = [] } = request;
  const written = new Set(artifacts.map(({ path }) => path));
  const found = request.usersFiles ?? (commitsWork(loop, state) ? await findUsersFiles(loop, continues) : []);
  const users = found.filter((path) => !written.has(path));
  const uncommitted = [...users, ...neverCommitted];
  // To look for failures again would accept those of the earlier loop's own making.
  const knownFailures = continues?.state.settings.onlyNewFailures ? readBaseline(continues.loop).failures : null;
  writeBaseline(loop, { uncommitted, failures: knownFailures ?? [] });

  const first = workspace && (await firstCheckpoint(workspace, await branchCameFrom(loop)));
  if (!workspace && settings.runChecks && !settings.allowTestChanges) {
    saveGuardedFiles({ root: loop.workDir, checks, path: guardedFilesPath(loop) });
  }
  const started = saveStart(loop, first && { ...first.git, artifacts });
  const notices = first?.notices ?? [NO_GIT_NOTICE];
  if (settings.commit && users.length > 0) notices.push(describeUsersFiles(users));
  if (!settings.onlyNewFailures || checks.length === 0 || knownFailures) return { state: started, notices };

  const failures = (await runAllChecks(loop, state, request))
    .filter(({ status }) => status === "failed")
    .map(({ command, errors }) => ({ command, fingerprints: errors.map((error) => error.fingerprint) }));
  writeBaseline(loop, { uncommitted, failures });
  const git = workspace && started.git && (await absorbCheckOutput(workspace, started.git, []));
  const count = failures.flatMap(({ fingerprints }) => fingerprints).length;
  return { state: saveStart(loop, git), notices: [...notices, describeOldFailures(count)] };
}

/** For a loop in a worktree, the branch of the checkout or of its plan. */
async function branchCameFrom({ workDir, store, parent, id }: Loop): Promise<string | null> {
  if (parent?.workDir === workDir) return parent.state().git?.origin?.from ?? null;
  const source = workDir === store.root ? null : openWorkspace(parent?.workDir ?? store.root, id);
  return (await source?.position())?.branch ?? null;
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
  return changeLoop(loop, (current) => ({
    ...turnStarted(withHeartbeat(current, Date.now()), Date.now()),
    git,
    told: git ? [] : ["no-git"],
    stalls: { ...current.stalls, visited: git ? [treeSignature(git.startTree)] : [] },
  }));
}

function describeOldFailures(count: number): string {
  if (count === 0) return "No check fails before the loop.";
  const caveat =
    'A check that stops at its first failure, such as "a && b", hides new ones: give each part its own --check.';
  return `Accepting ${plural(count, "failure")} from before the loop. ${caveat}`;
}

/** Gives a loop the earlier one's errors and starting point, so that half-done work does not pass for the project's. */
async function takeOver(loop: Loop, earlier: LoopAndState): Promise<void> {
  const { errors, errorCount, lastError, lastTurn, end } = earlier.state;
  if (end?.reason !== "complete" && existsSync(guardedFilesPath(earlier.loop)))
    copyFileSync(guardedFilesPath(earlier.loop), guardedFilesPath(loop));
  const work = await unfinishedWork(earlier);
  const { workspace } = loop;
  let { git } = loop.state();
  if (workspace && git && work) {
    const startTree = await workspace.treeWithout({ tree: git.startTree, from: work.startTree, to: work.lastCommit });
    await workspace.checkpoint({ tree: startTree, label: "before", parent: null, message: "ralph: before the task" });
    git = { ...git, startTree, artifacts: work.artifacts, lastTurn: work.lastTurn };
  }
  changeLoop(loop, (current) => ({ ...current, errors, errorCount, lastError, lastTurn, git }));
}
