import { before, type Finding, messageOf } from "../finding";
import type { Log } from "../log";
import { jsDetails, jsFrames } from "../stacks";

const NUMBERED = /^ {2}\d+\) (?<name>.+)/;
const MOST_TITLE_LINES = 12;

/** The title goes down the suites, a line each, and ends in a colon. The list above the failures has none. */
function titleLength(log: Log, at: number): number {
  for (let depth = 0; depth < MOST_TITLE_LINES; depth++) {
    const line = log.line(at + depth);
    if (depth > 0 && !line.startsWith(" ".repeat(5 + 2 * depth))) return 0;
    if (line.endsWith(":")) return depth + 1;
  }
  return 0;
}

export function mocha(log: Log): Finding[] {
  const findings: Finding[] = [];
  const summary = log.find(/^ {2}\d+ failing$/).next().value?.at ?? Number.POSITIVE_INFINITY;
  for (const { at, groups } of log.find(NUMBERED)) {
    const length = titleLength(log, at);
    if (length === 0) continue;
    const body = log.takeBody(at, (line) => NUMBERED.test(line) || /^\S/.test(line));
    const frames = jsFrames(body);
    if (at < summary && frames.length === 0) continue;
    const title = [groups.name, ...body.slice(0, length - 1)].map((part) => part?.trim()).join(" > ");
    const details = jsDetails(before(body.slice(length - 1), /^ {2}\d+ passing/));
    const timedOutIn = /Timeout of \d+ms exceeded.{0,200}\((?<file>[^()]+\.\w+)\)$/.exec(details.find(Boolean) ?? "")
      ?.groups?.file;
    findings.push({
      at,
      kind: "test",
      message: messageOf(title.slice(0, -1), details),
      ...(log.ownPlace(frames) ?? { file: timedOutIn }),
    });
  }
  return findings;
}
