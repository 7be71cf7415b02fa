import { type Finding, placeOf } from "../finding";
import type { Log } from "../log";

export function shellcheck(log: Log): Finding[] {
  return log.takeBlocks(/^In (?<file>.+) line (?<line>\d+):$/, /^$/).flatMap(({ at, groups, body }) =>
    body.flatMap((line) => {
      const message = /^\s*\^[-^]* (SC\d+.+)/.exec(line)?.[1];
      return message ? { at, message, ...placeOf(groups), column: line.indexOf("^") } : [];
    }),
  );
}
