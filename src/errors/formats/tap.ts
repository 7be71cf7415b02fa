import { before, type Finding, messageOf, placesIn } from "../finding";
import type { Log } from "../log";
import { jsFrames } from "../stacks";

const NOT_OK = /^(?<indent> *)not ok(?: \d+(?: -)?(?: |$)| - |$)(?<name>.*)/;
const NEXT = /^\s*(?:(?:not )?ok\b|\d+\.\.\d+|# Subtest|# tests )/;
const PLACES = [
  /^#\s+(?:Failed test .{0,300})?at (?<file>\S.*) line (?<line>\d+)\.$/, // Test::More
  /^#.{0,300}in (?:test )?file (?<file>[^,]+), line (?<line>\d+)/, // Bats
  /^\s*(?:location|at): ['"]?(?:[^(]{0,200}\()?(?<file>[^\s'"(][^(]*?):(?<line>\d+):\d+/,
];

/** The value of a key in a test's YAML block, on its line or indented under it. */
function field(body: readonly string[], key: string): string[] {
  const at = body.findIndex((line) => line.trimStart().startsWith(`${key}:`));
  const line = body[at];
  if (line === undefined) return [];
  const value = line.slice(line.indexOf(":") + 1).trim();
  if (!/^(?:[|>][-+]?)?$/.test(value)) return [value.replace(/^(['"])(.*)\1$/, "$2")];
  return before(body.slice(at + 1), new RegExp(`^ {0,${line.search(/\S/)}}\\S`));
}

function detailsOf(body: readonly string[]): string[] {
  const said = [...field(body, "error"), ...field(body, "message")];
  if (said.length > 0) return said;
  const compared = ["expected", "actual", "wanted", "found"].flatMap((key) => messageOf(key, field(body, key)));
  return [
    ...compared.filter((line) => line.includes(":")),
    ...body.flatMap((line) => /^\s*# {2,}(.*)/.exec(line)?.[1] ?? []),
  ];
}

export function tap(log: Log): Finding[] {
  const findings: Finding[] = [];
  let lastFailure = { depth: -1, at: -1 };
  for (const { at, groups } of log.find(NOT_OK)) {
    const { indent = "", name = "" } = groups;
    const body = log.takeBody(at, (line) => NEXT.test(line) || /^[^\s#]/.test(line));
    if (/# *(?:TODO|SKIP)/i.test(name)) continue;
    const [failureType] = field(body, "failureType");
    const failsThroughChild = failureType ? failureType === "subtestsFailed" : indent.length < lastFailure.depth;
    lastFailure = { depth: indent.length, at };
    if (failsThroughChild) continue;
    const [file] = [...field(body, "fileName"), ...field(body, "file")];
    const [line] = [...field(body, "lineNumber"), ...field(body, "line")];
    const stated = file ? [{ file, line: Number(line) || undefined }] : [];
    const frames = [
      ...stated,
      ...jsFrames(field(body, "stack"), /./),
      ...PLACES.flatMap((each) => placesIn(body, each)),
    ];
    const message = messageOf(name.replace(/ # time=.*/, "") || "not ok", detailsOf(body));
    findings.push({ at, kind: "test", message, ...log.ownPlace(frames) });
  }
  return findings;
}
