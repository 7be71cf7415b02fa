import { type Finding, type Place, placeOf } from "../finding";
import type { Log } from "../log";

const LINE =
  /^(?<file>(?:[A-Za-z]:)?[^\s:][^:]*):(?<line>\d+):(?<column>\d+): (?:error: (?<text>.+)|(?<gcc> {2}required from )|note: in instantiation of )/;

/** An error inside a library's template belongs to the line that used it: gcc names that before, clang after. */
export function cppTemplates(log: Log): Finding[] {
  const findings: Finding[] = [];
  let usedAt: Place | undefined;
  let unplaced: Finding | undefined;
  let lastUse = "";
  const report = (finding: Finding, place: Place): void => {
    log.take(finding.at);
    const use = JSON.stringify(place);
    if (use !== lastUse) findings.push({ ...finding, ...place });
    lastUse = use;
  };
  for (const { at, groups } of log.find(LINE)) {
    const place = placeOf(groups);
    const own = place && log.ownPlace([place]);
    if (groups.text) {
      if (own) usedAt = undefined;
      unplaced = own ? undefined : { at, message: groups.text };
      if (unplaced && usedAt) report(unplaced, usedAt);
    } else if (own && groups.gcc) usedAt = own;
    else if (own && unplaced) {
      report(unplaced, own);
      unplaced = undefined;
    }
  }
  return findings;
}
