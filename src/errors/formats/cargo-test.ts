import { before, type Finding, messageOf, placeOf, placesIn } from "../finding";
import type { Log } from "../log";

const PANIC =
  /^ *thread '(?<name>[^']*)' (?:\(\d+\) )?panicked at (?:'(?<text>.*)', )?(?<file>[^'].*?):(?<line>\d+):\d+:?$/;
const AFTER_MESSAGE = /^ *(?:note: run with|stack backtrace:|note: Some details)/;
const FRAME = /^ +at (?<file>\S.*):(?<line>\d+):\d+$/;

function panicIn(lines: readonly string[], log: Log): Omit<Finding, "at"> {
  const start = lines.findLastIndex((line) => PANIC.test(line));
  const groups = PANIC.exec(lines[start] ?? "")?.groups;
  const details = before(lines.slice(start + 1), AFTER_MESSAGE);
  const place = log.ownPlace([...placesIn([lines[start] ?? ""], PANIC), ...placesIn(lines, FRAME)]) ?? placeOf(groups);
  return { message: messageOf(undefined, [groups?.text ?? "", ...details]), ...place };
}

export function cargoTest(log: Log): Finding[] {
  const blocks = log.takeBlocks(/^---- (?<name>.+) stdout ----$/, /^(?:failures:|successes:|test result: )/);
  const tests = blocks.map(({ at, groups, body }): Finding => {
    const panic = panicIn(body, log);
    const [docTest] = placesIn([groups.name ?? ""], /^(?<file>\S+) - .*\(line (?<line>\d+)\)/);
    const [unmet] = placesIn(body, /^note: test did not panic as expected at (?<file>.+?):(?<line>\d+)/);
    return { at, kind: "test", ...panic, ...unmet, ...docTest, message: messageOf(groups.name, [panic.message]) };
  });
  const panics = log.takeBlocks(PANIC, /^$|^test |^error/).map(({ at, text, groups, body }): Finding => {
    const panic = panicIn([text, ...body], log);
    return {
      at,
      kind: groups.name === "main" ? "trace" : "test",
      ...panic,
      message: messageOf(groups.name, [panic.message]),
    };
  });
  const described = new Set([
    ...blocks.map(({ groups }) => groups.name),
    ...panics.map(({ message }) => message.split(": ")[0]),
  ]);
  const listedOnly = log
    .takeLines(/^test (?<name>.+?)(?: - should panic)? \.\.\. FAILED$/)
    .filter(({ groups }) => !described.has(groups.name))
    .map(({ at, groups }): Finding => ({ at, kind: "test", message: `${groups.name} failed` }));
  return [...tests, ...panics, ...listedOnly];
}
