import { homedir } from "node:os";
import { describeError } from "../core/error-history";
import { redactSecrets } from "../text/redact";
import { collapseWhitespace, plainText, truncate } from "../text/text";
import type { ReportedError } from "../types/errors";

/** The service refuses questions of about 5,000 characters. */
export const LONGEST_QUESTION = 3999;
const ATTEMPTS_TOLD = 4;

/** Text that may leave the machine. Colour codes go first, as they can split a secret. */
export function sendable(text: string): string {
  return redactSecrets(plainText(text), { home: homedir() }).trim();
}

/** Stands alone, since the notebook's chat may hold anything. `tried` is oldest first. */
export function writeQuestion({ task, error, tried }: { task: string; error: ReportedError; tried: string[] }): string {
  // Each part is cut only after its secrets are gone: half of one would no longer be recognised.
  const brief = (text: string, limit: number): string => truncate(collapseWhitespace(sendable(text)), limit);
  const attempts = tried.map((summary) => brief(summary, 300)).filter(Boolean);
  const lines = [...new Set(attempts)].slice(-ATTEMPTS_TOLD).map((attempt) => `- ${attempt}`);
  return [
    "A coding agent is stuck on the error below. What do the sources say about its cause and how to fix it? " +
      "Be brief and specific. If the sources do not cover it, say so.",
    `Task: ${brief(task, 800)}`,
    `Error, from ${brief(error.source, 150)}:\n${truncate(sendable(describeError(error)), 1400)}`,
    ...(lines.length > 0 ? [`Already tried:\n${lines.join("\n")}`] : []),
  ].join("\n\n");
}
