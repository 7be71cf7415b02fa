import { before, type Finding, firstGroup, messageOf, placesIn } from "../finding";
import type { Log } from "../log";

const EVENT = /^ *(?:=== (?:RUN|CONT|NAME|PAUSE) +|--- (?<verdict>FAIL|PASS|SKIP): )(?<name>\S+)|^(?:ok|FAIL) *\t/;
const LOGGED = /^\s+(?<file>[^\s:][^:]*\.go):(?<line>\d+):(?: |$)/;
const PANIC = /^(?:panic|fatal error): /;
const FRAME = /^\t(?<file>\S.*\.go):(?<line>\d+)(?: |$)/;

/** t.Log and t.Error print alike, so the place is that of the first line that sounds like a failure, or the last. */
function failureOf(at: number, name: string, output: readonly string[]): Finding {
  const logged = output.filter((line) => LOGGED.test(line));
  const telling = logged.find((line) => /\b(?:want|got|expected|unexpected|should|mismatch)|\.go:\d+:$/i.test(line));
  const [place] = placesIn([telling ?? logged.at(-1) ?? ""], LOGGED);
  const start = output.indexOf(telling ?? logged.at(-1) ?? "");
  const details = output.slice(Math.max(start, 0)).filter((line) => !/^\s+(?:Error Trace|Test):/.test(line));
  return {
    at,
    kind: "test",
    message: messageOf(
      name,
      details.map((line) => line.replace(LOGGED, "")),
    ),
    ...place,
  };
}

function panicOf(log: Log, at: number, test: string | undefined): Finding {
  const title = log.line(at).replace(/ \[recovered.*/, "");
  const body = log.takeBody(at, (line) => PANIC.test(line) || /^(?:FAIL|ok |exit status|=== RUN|--- )/.test(line));
  const running = firstGroup(before(body, /^goroutine /), /^\t\t?(?<name>Test\S*) \(/, "name");
  return { at, kind: "test", message: messageOf(test ?? running, [title]), ...log.ownPlace(placesIn(body, FRAME)) };
}

function startsPanic(log: Log, at: number): boolean {
  const near = Array.from({ length: 8 }, (_, offset) => log.line(at + offset + 1));
  return near.some((line) => /^goroutine \d+ .*\]:$|^runtime stack:/.test(line));
}

export function goTest(log: Log): Finding[] {
  const failures = new Map<number, Finding>();
  const failedAt = new Map<string, number>();
  // Under -v a test's output comes before its verdict; otherwise after it.
  const outputs = new Map<string, string[][]>();
  let lastFailure: { name: string; at: number; end: number } | undefined;

  for (const { at, text, groups } of log.find(new RegExp(`${EVENT.source}|${PANIC.source}`))) {
    const { name, verdict } = groups;
    if (PANIC.test(text)) {
      if (!startsPanic(log, at)) continue;
      const test = lastFailure?.end === at ? lastFailure : undefined;
      failures.set(test?.at ?? at, panicOf(log, at, test?.name));
    } else if (name === undefined) {
      failedAt.clear();
      outputs.clear();
    } else {
      const body = log.takeBody(
        at,
        (line) =>
          EVENT.test(line) || (/^\S/.test(line) && !(name.startsWith("Example") && !/^(?:FAIL|PASS)/.test(line))),
      );
      const output = outputs.get(name) ?? [];
      output.push(body);
      outputs.set(name, output);
      if (verdict !== "FAIL") continue;
      // A test that printed nothing has failed only through its subtests.
      const parent =
        failedAt.get(name.slice(0, Math.max(name.lastIndexOf("/"), 0))) ??
        (name.includes("/") ? failedAt.get(name.split("/")[0] ?? "") : undefined);
      if (parent !== undefined && !failures.get(parent)?.file) failures.delete(parent);
      failures.set(at, failureOf(at, name, output.flat()));
      outputs.delete(name);
      failedAt.set(name, at);
      lastFailure = { name, at, end: at + body.length + 1 };
    }
  }
  return [...failures.values()];
}
