import { before, type Finding, messageOf } from "../finding";
import type { Log } from "../log";
import { jsFrames } from "../stacks";

export function jasmine(log: Log): Finding[] {
  return Array.from(log.find(/^\d+\) (?<name>.+)/)).flatMap(({ at, groups }) => {
    if (log.line(at + 1) !== "  Message:") return [];
    const body = log.takeBody(at, (line) => /^\S/.test(line));
    const message = messageOf(groups.name, before(body.slice(1), /^ {2}Stack:$/));
    return { at, kind: "test", message, ...log.ownPlace(jsFrames(body)) };
  });
}
