import { type Finding, reportOf } from "../finding";
import type { Log } from "../log";

const START = /^terminate called (?:after throwing|without)|^libc\+\+abi: terminating /;

/** An uncaught C++ exception, which has no place. */
export function cppTerminate(log: Log): Finding[] {
  return log.takeBlocks(START, /^(?! +what\(\):)/).map(({ at, text, body }) => ({ at, ...reportOf(text, body) }));
}
