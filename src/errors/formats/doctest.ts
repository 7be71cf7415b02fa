import { type Finding, placeOf, reportOf } from "../finding";
import type { Log } from "../log";

export function doctest(log: Log): Finding[] {
  return log
    .takeBlocks(/^File "(?<file>[^"]+)", line (?<line>\d+), in (?<name>\S+)$/, /^\*{70}$|^$/)
    .flatMap(({ at, groups, body }) =>
      body[0] === "Failed example:" ? { at, kind: "test", ...reportOf(groups.name, body), ...placeOf(groups) } : [],
    );
}
