import { ERROR_KINDS, type ReportedError, type TrackedError } from "../types/errors";
import type { RalphState } from "../types/state";

const ERRORS_KEPT = 200;
const FIXED_KEPT = 500;

type History = Pick<RalphState, "errors" | "errorCount" | "uncheckedErrors" | "fixedErrors">;

/** Each error once, the most important first. */
export function rankErrors<T extends Pick<ReportedError, "fingerprint" | "kind">>(errors: readonly T[]): T[] {
  const ranked = errors.toSorted((a, b) => ERROR_KINDS.indexOf(a.kind) - ERROR_KINDS.indexOf(b.kind));
  const seen = new Set<string>();
  return ranked.filter(({ fingerprint }) => !seen.has(fingerprint) && seen.add(fingerprint));
}

/** Compares this turn's errors with the last turn's. `unchecked` names the commands that did not run. */
export function trackErrors(
  history: History,
  turn: { errors: ReportedError[]; unchecked: string[] },
): History & { fixedCount: number } {
  const known = new Map([...history.uncheckedErrors, ...history.errors].map((error) => [error.fingerprint, error]));
  const current = rankErrors(turn.errors);
  const present = new Set(current.map((error) => error.fingerprint));
  const gone = [...known.values()].filter((error) => !present.has(error.fingerprint));
  const isUnchecked = (error: TrackedError): boolean => error.kind !== "tool" && turn.unchecked.includes(error.source);
  const fixed = gone.filter((error) => !isUnchecked(error)).map((error) => error.fingerprint);
  const errors = current.slice(0, ERRORS_KEPT).map(({ file, line, message, fingerprint, kind, source }) => ({
    ...{ file, line, message, fingerprint, kind, source },
    seen: (known.get(fingerprint)?.seen ?? 0) + 1,
    cameBack: !known.has(fingerprint) && history.fixedErrors.includes(fingerprint),
  }));
  return {
    errors,
    errorCount: current.length,
    uncheckedErrors: gone.filter(isUnchecked).slice(0, ERRORS_KEPT),
    fixedErrors: [...new Set([...history.fixedErrors, ...fixed])].slice(-FIXED_KEPT),
    fixedCount: fixed.length,
  };
}

export function describeError({ file, line, message }: Pick<ReportedError, "file" | "line" | "message">): string {
  return file === null ? message : `${file}${line === null ? "" : `:${line}`}: ${message}`;
}
