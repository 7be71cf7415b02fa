import { type Finding, messageOf, placesIn } from "../finding";
import type { Log } from "../log";
import { jsDetails, jsFrames } from "../stacks";

const THROWN_AT = /^(?<file>(?:node:|file:|[A-Za-z]:\\|\/|\[).*):(?<line>\d+)$/;
const CARET = /^\s*\^+$/;

/** Node prints where the error was thrown, that line of source and a caret, and then the error. */
export function nodeCrash(log: Log): Finding[] {
  const findings: Finding[] = [];
  for (const { at, text } of log.find(THROWN_AT)) {
    if (!CARET.test(log.line(at + 2)) && !/^SyntaxError: /.test(log.line(at + 4))) continue;
    let inStack = false;
    const body = log.takeBody(at, (line) => {
      inStack ||= /^ {4}at /.test(line);
      return /^Node\.js v\d/.test(line) || THROWN_AT.test(line) || (inStack && /^[^\s}]/.test(line));
    });
    const report = body.slice(2);
    const thrownAt = placesIn([text], THROWN_AT);
    const requiredFrom = placesIn(report, /^- (?<file>\S.*\.[cm]?[jt]s)$/);
    const frames = /^SyntaxError/.test(report.find(Boolean) ?? "")
      ? [...thrownAt, ...jsFrames(report)]
      : [...jsFrames(report), ...thrownAt];
    const imported = placesIn(report, / imported from (?<file>\S.*)$/);
    findings.push({
      at,
      kind: "trace",
      message: messageOf(undefined, jsDetails(report)) || text,
      ...log.ownPlace([...frames, ...requiredFrom, ...imported]),
    });
  }
  return findings;
}
