import { errorFrom } from "../errors";
import { entriesOf } from "../errors/entries";
import { ERROR_KINDS, type ExtractedError, type ReportedError, type TrackedError } from "../types/errors";
import type { ErrorEntry } from "./types/data";

/** A caller's error as the engine knows it, and as the caller wrote it. */
export interface Identified extends ReportedError {
  entry: ErrorEntry;
}

/** Each distinct error of one report, with the fingerprint that it would get in a tool's output. */
export function identify(errors: readonly unknown[], step?: string): Identified[] {
  const entries = errors.map(asEntry);
  const findings = entries.map(({ message, file, line, type = step }, at) => ({
    at,
    message,
    file: typeof file === "string" ? file : undefined,
    line: Number(line) || undefined,
    kind: type === "test" ? ("test" as const) : undefined,
  }));
  const keyOf = ({ file, line, message }: ExtractedError): string => JSON.stringify([file, line, message]);
  const given = new Map(findings.map((finding) => [keyOf(errorFrom(finding)), entries[finding.at]] as const).reverse());
  return entriesOf(findings, undefined).map((error) => {
    const entry = given.get(keyOf(error)) ?? error;
    const type: unknown = "type" in entry && entry.type;
    const kind = ERROR_KINDS.find((known) => known === type) ?? "check";
    return { ...error, kind, source: typeof type === "string" ? type : "QA", entry };
  });
}

/** An engine's error for the caller. `given` brings back the caller's own fields. */
export function toEntry(error: TrackedError, given?: ErrorEntry): ErrorEntry {
  const { file, line, message, kind, fingerprint, seen } = error;
  return {
    type: kind,
    message,
    ...(file !== null && { file }),
    ...(line !== null && { line }),
    ...given,
    fingerprint,
    seen,
  };
}

/** A bare text or an Error will do. An Error's message is not copied by a spread. */
function asEntry(error: unknown): ErrorEntry {
  if (typeof error !== "object" || error === null) return { message: String(error) };
  const { message } = error as { message?: unknown };
  return { ...error, message: typeof message === "string" ? message : "An error with no message." };
}
