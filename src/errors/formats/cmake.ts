import { type Finding, placeOf, reportOf } from "../finding";
import type { Log } from "../log";

const START = /^CMake Error(?: at (?<file>.{1,300}?):(?<line>\d+)(?: \(\w+\))?| in .{1,300}?)?:(?: (?<text>.+))?$/;

export function cmake(log: Log): Finding[] {
  return log.takeBlocks(START, /^\S/).map(({ at, groups, body }) => ({
    at,
    ...reportOf("CMake Error", [groups.text ?? "", ...body]),
    ...placeOf(groups),
  }));
}
