import { appendFileSync } from "node:fs";
import type { LoggedEvent } from "../../runner/events";
import { messageOf } from "../../types/ralph-error";
import { safeText } from "../../views/safe-text";
import { linesFor } from "../display/lines";

/** Appends each event as plain lines, with secrets masked. When it cannot, it says so once and the run goes on. */
export function logTo(path: string, warn: (text: string) => void): (event: LoggedEvent) => void {
  let hasWarned = false;
  return (event) => {
    const texts =
      event.type === "text"
        ? [`${event.task}   ${event.text}`]
        : linesFor(event, { detailed: true }).map(({ text }) => text);
    const lines = texts.flatMap((text) => safeText(text).split("\n")).map((text) => `${event.at} ${text}\n`);
    try {
      if (lines.length > 0) appendFileSync(path, lines.join(""));
    } catch (error) {
      if (!hasWarned) warn(`The log is not being written: ${messageOf(error)}`);
      hasWarned = true;
    }
  };
}
