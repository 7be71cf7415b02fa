import { before, type Finding, messageOf, placesIn } from "../finding";
import type { Block, Log } from "../log";
import { pytestFrames, pythonFrames } from "../stacks";
import { exceptionIn } from "./python";

const HEADER = /^_+ (?<name>[^_ ].*|_[^ ].*) _+$/;
const BANNER = /^(?:=+ .+ =+|!+ .+ !+)$/;
const SUMMARY = /^(?:FAILED|ERROR) (?<file>[^\s:][^:]*\.\w+)(?:::(?<name>.+?))?(?: - (?<text>.*))?$/;

function failureOf({ at, groups, body }: Block, log: Log): Finding {
  const report = before(body, /^-+ Captured .+ -+$/);
  const lastCause = report.slice(
    report.findLastIndex((line) => /^(?:During handling|The above exception)/.test(line)) + 1,
  );
  const marked = lastCause.filter((line) => /^E(?: |$)/.test(line)).map((line) => line.slice(1));
  const missingFixture = placesIn(report, /^file (?<file>.+), line (?<line>\d+)$/);
  const place = log.ownPlace([...pythonFrames(lastCause), ...pytestFrames(lastCause), ...missingFixture]);
  const details = marked.length > 0 ? marked : exceptionIn(lastCause);
  return {
    at,
    kind: "test",
    suite: pytestFrames(report).at(-1)?.file,
    message: messageOf(groups.name, details.length > 0 ? details : report),
    ...place,
  };
}

/** The name that a failure's header and its line in the short summary have in common. */
function keyOf(name = ""): string {
  return name.replace(/^ERROR (?:at \w+ of|collecting) /, "").replaceAll("::", ".");
}

export function pytest(log: Log): Finding[] {
  if (!log.has(/^=+ (?:FAILURES|ERRORS|short test summary info) =+$|^E {3}|^(?:FAILED|ERROR) \S+\.py/)) return [];
  log.takeBlocks(/^=+ (?:PASSES|XFAILURES|XPASSES|warnings summary) =+$/, BANNER);
  const blocks = log.takeBlocks(
    HEADER,
    /^=+ .+ =+$|^!+ .+ !+$|^(?:FAILED|ERROR) \S+\.py|^\d+ (?:failed|errors?)\b.* in \d/,
  );
  const reported = new Set(blocks.map(({ groups }) => keyOf(groups.name)));
  // The summary is all that is left of a failure under --tb=no, or when the output was cut.
  const listedOnly = log
    .takeLines(SUMMARY)
    .filter(
      ({ groups }) => (groups.name || groups.file?.endsWith(".py")) && !reported.has(keyOf(groups.name ?? groups.file)),
    )
    .map(
      ({ at, groups }): Finding => ({
        at,
        kind: "test",
        file: groups.file,
        message: messageOf(keyOf(groups.name ?? groups.file), [groups.text ?? ""]),
      }),
    );
  return [...blocks.map((block) => failureOf(block, log)), ...listedOnly];
}
