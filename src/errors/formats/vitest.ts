import { type Finding, messageOf } from "../finding";
import type { Log } from "../log";
import { jsDetails, jsFrames } from "../stacks";

const START =
  /^ FAIL {2}(?:\|[^|]+\| )?(?<file>\S.{0,300}?)(?: > (?<name>.+)| \[ .+ \])$|^⎯+ (?<unhandled>Unhandled Rejection|Uncaught Exception) ⎯+$/;
const END = /^⎯{3}|^ Test Files /;

export function vitest(log: Log): Finding[] {
  let details: string[] = [];
  let place: Partial<Finding> | undefined;
  // Tests that fail alike are listed one under the other, above the error that they share.
  return log
    .takeBlocks(START, END)
    .reverse()
    .map(({ at, groups, body }) => {
      if (body.length > 0) {
        details = jsDetails(body).filter(Boolean).slice(0, 20);
        place = log.ownPlace(jsFrames(body));
      }
      const message = messageOf(groups.name ?? groups.unhandled, details);
      return { at, kind: "test", suite: groups.file, message, ...(place ?? { file: groups.file }) };
    });
}
