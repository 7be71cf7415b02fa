import { detectChecks } from "../checks/detect";
import type { Check, CheckResult } from "../types/errors";
import { ERROR_KINDS, type ReportedError } from "../types/errors";
import type { RalphState } from "../types/state";
import type { CheckRequest } from "../types/turn";
import { readBaseline } from "./baseline";
import { iterationLabel } from "./files";
import { checkLogsDir, type Loop } from "./loop";

export interface CheckControls {
  signal?: AbortSignal;
  /** When the host will cut the process off, in epoch milliseconds. */
  deadline?: number;
  onCheck?: (check: Check) => void;
}

export interface CheckedTurn {
  checks: Check[];
  /** Empty when it was not their turn to run. */
  results: CheckResult[];
  /** They ran just now, and may have written files. */
  ranNow: boolean;
}

/** Runs the checks after a turn, unless it can do without: see `--check-on`, and reuse for an unchanged tree. */
export async function checkTurn(
  loop: Loop,
  turn: { state: RalphState; tree: string | null; claimed: boolean },
  controls: CheckControls,
): Promise<CheckedTurn> {
  const { state, tree, claimed } = turn;
  const checks = loop.runChecks ? state.checks : withNewChecks(loop.workDir, state);
  if (checks.length === 0) return { checks, results: [], ranNow: false };
  if (!claimed && tree !== null && state.lastChecks?.tree === tree) {
    return { checks, results: state.lastChecks.results, ranNow: false };
  }
  if (!claimed && state.settings.checkOn === "promise") return { checks, results: [], ranNow: false };
  const results = await runAllChecks(loop, { ...state, checks, iteration: state.iteration + 1 }, controls);
  return { checks, results: state.settings.onlyNewFailures ? acceptOldFailures(loop, results) : results, ranNow: true };
}

/** A project that began with no checks gains them as it grows. Those that were chosen stay. */
function withNewChecks(workDir: string, { checks, checksFoundLate, settings }: RalphState): Check[] {
  if (!settings.runChecks || (checks.length > 0 && !checksFoundLate)) return checks;
  const added = detectChecks(workDir).filter((found) => !checks.some(({ kind }) => kind === found.kind));
  return [...checks, ...added].sort((a, b) => ERROR_KINDS.indexOf(a.kind) - ERROR_KINDS.indexOf(b.kind));
}

export async function runAllChecks(loop: Loop, state: RalphState, controls: CheckControls): Promise<CheckResult[]> {
  // Here and below, a stop loads only what it uses.
  const { runChecks } = await import("../checks/run");
  const inShell = ({ checks, iteration, signal }: CheckRequest): Promise<CheckResult[]> =>
    runChecks({
      checks,
      cwd: loop.workDir,
      timeoutMs: state.settings.checkTimeoutMs,
      logDir: checkLogsDir(loop),
      logPrefix: iterationLabel(iteration),
      signal,
      deadline: controls.deadline,
      onStart: controls.onCheck,
      // A build that was broken before the loop must not hide new failures of the rest.
      pastFailedBuild: state.settings.onlyNewFailures,
    });
  return (loop.runChecks ?? inShell)({ checks: state.checks, iteration: state.iteration, signal: controls.signal });
}

function acceptOldFailures(loop: Loop, results: CheckResult[]): CheckResult[] {
  const { failures } = readBaseline(loop);
  return results.map((result) => {
    if (result.status !== "failed") return result;
    const old = new Set(failures.find(({ command }) => command === result.command)?.fingerprints);
    const errors = result.errors.filter(({ fingerprint }) => !old.has(fingerprint));
    return { ...result, errors, status: errors.length === 0 ? "accepted" : "failed" };
  });
}

export function isGreen(results: CheckResult[]): boolean {
  return results.every(({ status }) => status === "passed" || status === "accepted");
}

export function errorsOf(results: CheckResult[]): ReportedError[] {
  return results.flatMap(({ kind, command, errors }) => errors.map((error) => ({ ...error, kind, source: command })));
}
