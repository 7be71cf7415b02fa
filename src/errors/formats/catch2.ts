import { type Finding, placeOf, reportOf } from "../finding";
import type { Log } from "../log";

const EVENT =
  /^-{79}$|^TEST CASE: +(?<name>.+)|^(?<file>\S.*?)[:(](?<line>\d+)\)?: (?:FAILED:$|(?:FATAL )?ERROR: (?<text>(?:CHECK|REQUIRE|test case).+))/;

/** Catch2 and doctest: a test's name in a banner, then each assertion that failed. */
export function catch2(log: Log): Finding[] {
  const findings: Finding[] = [];
  let name: string | undefined;
  for (const { at, groups } of log.find(EVENT)) {
    if (groups.file) {
      const body = log.takeBody(at, (line) => line === "");
      findings.push({ at, kind: "test", ...reportOf(name, [groups.text ?? "", ...body]), ...placeOf(groups) });
    } else if (groups.name) name = groups.name;
    else if (!/^\.{79}$/.test(log.line(at + 2))) name = log.line(at + 1);
  }
  return findings;
}
