import { before, type Finding, placeOf, reportOf } from "../finding";
import type { Log } from "../log";
import { jsDetails, jsFrames } from "../stacks";

const START = /^ {2}\d+\) (?:\[[^\]]+\] › )?(?<file>[^›:]+):(?<line>\d+):\d+ › (?<name>[^─]+)/;

export function playwright(log: Log): Finding[] {
  return log.takeBlocks(START, /^ {0,2}\S/).map(({ at, groups, body }) => ({
    at,
    kind: "test",
    ...reportOf(groups.name, jsDetails(before(body, /^ +(?:Call log:|attachment #|Retry #)/))),
    ...(log.ownPlace(jsFrames(body)) ?? placeOf(groups)),
  }));
}
