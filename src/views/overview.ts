import { describeError } from "../core/error-history";
import { elapsedMs } from "../core/lifecycle";
import { type Condition, conditionOf, type FoundLoop } from "../execution/catalog";
import { relativePath } from "../system/paths";
import type { CheckResult } from "../types/checks";
import type { EndReason } from "../types/ending";
import type { TrackedError } from "../types/errors";
import type { TaskRow } from "../types/plan";
import type { RalphState } from "../types/state";
import type { Usage } from "../types/usage";
import { currentPart, currentRow, type Part } from "./parts";
import { safeLine, safeText } from "./safe-text";

export interface CheckView extends Pick<CheckResult, "kind" | "command" | "tests"> {
  status: CheckResult["status"] | "not_run";
  durationMs: number | null;
}

export interface TaskView extends Omit<TaskRow, "status"> {
  /** `stopped` was at work when its plan stopped. */
  status: TaskRow["status"] | "stopped";
}

/** A loop as every view tells it. Its own texts are safe to show; those in `state` and `part` are as they were stored. */
export interface Overview {
  state: RalphState;
  part: Part | null;
  condition: Condition;
  reason: EndReason | null;
  /** The start of the prompt, on one line. */
  title: string;
  /** Where the work is, when that is not the project's own folder. */
  worktree: string | null;
  /** Finished ones; for a plan, of all its tasks. */
  iterations: number;
  elapsedMs: number;
  usage: Usage | null;
  checks: CheckView[];
  errorCount: number;
  /** The most important few. */
  errors: TrackedError[];
  tasks: TaskView[];
  /** The moment that this describes: for a loop that has died, its last sign of life. */
  asOf: number;
}

const TOP_ERRORS = 10;

/** Reads no records, so its cost does not grow with the loop. */
export function overviewOf(found: FoundLoop, now: number = Date.now()): Overview {
  const { state } = found;
  const { kind, detail } = conditionOf(state, now);
  const part = currentPart(found);
  const lastSign = Math.max(Date.parse(state.lastHeartbeat), Date.parse((part?.state ?? state).lastHeartbeat));
  const asOf = kind === "running" ? now : lastSign;
  const tasks = state.tasks.map((task) => taskView(currentRow(found, task, asOf), kind));
  return {
    state,
    part,
    condition: { kind, detail: safeText(detail, 2000).trim() },
    reason: kind === "ended" ? (state.end?.reason ?? null) : null,
    title: safeLine(state.prompt, 200),
    worktree: state.workDir && safeLine(relativePath(found.store.root, state.workDir), 300),
    iterations: state.iteration,
    elapsedMs: elapsedMs(state, asOf),
    usage: state.usage,
    checks: checksOf(part?.state ?? state),
    errorCount: part?.state.errorCount ?? 0,
    errors: part?.state.errors.slice(0, TOP_ERRORS).map(safeError) ?? [],
    tasks,
    asOf,
  };
}

function checksOf({ checks, lastChecks }: RalphState): CheckView[] {
  const results = new Map(lastChecks?.results.map((result) => [result.command, result]));
  return checks.map((check) => checkView(results.get(check.command) ?? check));
}

export function checkView(check: Pick<CheckView, "kind" | "command"> & Partial<CheckView>): CheckView {
  const { kind, command, status = "not_run", durationMs = null, tests = null } = check;
  return { kind, command: safeLine(command, 300), status, durationMs, tests };
}

export const taskIdOf = ({ id }: TaskRow): string => safeLine(id, 100);

function taskView(row: TaskRow, plan: Condition["kind"]): TaskView {
  return {
    ...row,
    id: taskIdOf(row),
    title: safeLine(row.title, 200),
    summary: safeLine(row.summary, 300),
    commit: row.commit && safeLine(row.commit, 64),
    status: row.status === "running" && plan !== "running" ? "stopped" : row.status,
  };
}

export function safeError(error: TrackedError): TrackedError {
  const { file, message, source } = error;
  return {
    ...error,
    file: file && safeLine(file, 240),
    message: safeText(message, 1000),
    source: safeLine(source, 300),
  };
}

export function errorLine(error: TrackedError, limit: number): string {
  return safeLine(describeError(error), limit);
}
