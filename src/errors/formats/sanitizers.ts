import { type Finding, placesIn } from "../finding";
import type { Log } from "../log";

const START = /^(?:==\d+==ERROR|WARNING): (?<text>\w+Sanitizer: .+)/;
const FRAME = /^ +#\d+ .* (?<file>[^\s:]+):(?<line>\d+)(?::\d+)?(?: \(\S+\))?$/;
const RUNTIME = /libsanitizer|compiler-rt|\/(?:sysdeps|csu)\//;

export function sanitizers(log: Log): Finding[] {
  return log.takeBlocks(START, /^SUMMARY: /).map(({ at, groups, body }) => {
    const frames = placesIn(body, FRAME).filter(({ file }) => !RUNTIME.test(file));
    return {
      at,
      message: (groups.text ?? "").replace(/ (?:on (?:unknown )?address|\(pid=).*/, ""),
      ...log.ownPlace(frames),
    };
  });
}
