import { type Finding, reportOf } from "../finding";
import type { Log } from "../log";
import { JAVA_FRAME, javaDetails, javaPlace, pastStack } from "../stacks";

const UNCAUGHT = /^Exception in thread "[^"]*" (?<text>.+)/;

export function java(log: Log): Finding[] {
  return Array.from(log.find(UNCAUGHT), ({ at, groups }): Finding => {
    const isPast = pastStack(JAVA_FRAME, /^(?!\t|Caused by: )/);
    const body = log.takeBody(at, (line) => UNCAUGHT.test(line) || isPast(line));
    return {
      at,
      kind: "trace",
      ...reportOf(undefined, [groups.text ?? "", ...javaDetails(body)]),
      ...javaPlace(body),
    };
  });
}
