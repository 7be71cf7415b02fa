import { NO_GIT_NOTICE } from "../core/announcements";
import { isoTime, withHeartbeat } from "../core/lifecycle";
import { saveGuardedFiles } from "../guard/baseline";
import { listSome, plural } from "../text/text";
import type { GitProgress, RalphState } from "../types/state";
import { guardedFilesPath, writeBaseline } from "./baseline";
import type { Loop } from "./loop";
import { absorbCheckOutput, startTracking, treeSignature } from "./tree";
import { type CheckControls, runAllChecks } from "./verify";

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

  const tracking = workspace && (await startTracking(workspace));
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

function saveStart(loop: Loop, git: GitProgress | null): RalphState {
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
