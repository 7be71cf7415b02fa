import { type Finding, messageOf, placeOf } from "../finding";
import type { Log } from "../log";

export function doctest(log: Log): Finding[] {
  return log
    .takeBlocks(/^File "(?<file>[^"]+)", line (?<line>\d+), in (?<name>\S+)$/, /^\*{70}$|^$/)
    .flatMap(({ at, groups, body }) =>
      body[0] === "Failed example:"
        ? { at, kind: "test", message: messageOf(groups.name, body), ...placeOf(groups) }
        : [],
    );
}
