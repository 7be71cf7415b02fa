import { oneLine, plainText, plural, truncate } from "../../text/text";
import type { TrackedError } from "../../types/errors";
import { describeError } from "../error-history";

const MOST_LISTED = 25;

export interface ErrorsSection {
  errors: TrackedError[];
  errorCount: number;
  fixedCount: number;
  /** Where all of them can be read. */
  location: string;
  mostListed?: number;
}

/** The errors in the order given, in at most `room` characters. */
export function formatErrors(section: ErrorsSection, room: number): string {
  const { errors, errorCount, fixedCount, location, mostListed = MOST_LISTED } = section;
  if (errorCount === 0) return fixedCount > 0 ? `## Errors\nNone left; ${fixedCount} fixed.` : "";
  const cameBack = errors.filter((error) => error.cameBack).length;
  const counts = [
    `${errorCount} now`,
    fixedCount > 0 && `${fixedCount} fixed`,
    cameBack > 0 && `${cameBack} came back`,
  ];
  const lines = [`## Errors (${counts.filter(Boolean).join(", ")})`];
  const rest = (listed: number): string => `${plural(errorCount - listed, "error")} not shown: see ${location}`;
  let free = room - lines.join().length - rest(0).length - 2;
  // Many errors get a short entry each, so that one long message does not hide the others.
  const entryLimit = Math.max(240, Math.floor(free / Math.min(errors.length, mostListed)) - 1);
  let listed = 0;
  for (const error of errors.slice(0, mostListed)) {
    const heading = errors[listed - 1]?.source === error.source ? "" : `From ${oneLine(error.source, 120)}:\n`;
    const entry =
      heading + truncate(formatEntry(error), Math.max(160, Math.min(entryLimit, free - heading.length - 1)));
    if (entry.length >= free) break;
    lines.push(entry);
    free -= entry.length + 1;
    listed++;
  }
  if (listed < errorCount) lines.push(rest(listed));
  return lines.join("\n");
}

function formatEntry(error: TrackedError): string {
  const age = error.seen === 1 ? "new" : `seen ${error.seen} times`;
  return `- [${error.cameBack ? "came back" : age}] ${plainText(describeError(error)).replaceAll("\n", "\n  ")}`;
}
