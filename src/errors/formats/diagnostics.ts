import { type Finding, placeOf } from "../finding";
import type { Log } from "../log";

const FILE = String.raw`(?<file>(?:[A-Za-z]:)?[^\s:"'\x60+*#>|-][^:"\x60|]{0,300}?\.\w{1,10})`;
const SEVERITY = "(?<severity>fatal error|error|warning)";

/** Tools that print each error on one line, with its place first. */
const SHAPES = [
  String.raw`^${FILE}\((?<line>\d+)(?:,(?<column>\d+))?\) ?: ${SEVERITY}:? (?<text>.+)`, // tsc, MSVC
  String.raw`^ {0,2}${FILE}:(?<line>\d+):(?<column>\d+) - ${SEVERITY}:? (?<text>.+)`, // tsc --pretty, pyright
  String.raw`^${FILE}:(?<line>\d+)(?::(?<column>\d+))?: ${SEVERITY}(?:\[\w+\])?: (?<text>.+)`, // gcc, clang, javac, mypy
  String.raw`^${FILE}:(?<line>\d+):(?<column>\d+): (?<text>(?:[A-Z]{1,5}\d{3,4}:?|SyntaxError:|invalid-syntax:) .+)`, // flake8, ruff, pylint
  String.raw`^${FILE}:(?<line>\d+):(?<column>\d+): (?<text>[CRWEF]: .+)`, // RuboCop
  String.raw`^${FILE}:(?<line>\d+):(?<column>\d+): (?<text>.+ \[(?<severity>Error|Warning)(?:/[^\]\s]{1,80})?\])$`, // ESLint unix
  String.raw`^${FILE}: line (?<line>\d+), col (?<column>\d+), (?<severity>Error|Warning) - (?<text>.+)`, // ESLint compact
  String.raw`^(?:vet: )?(?<file>(?:[A-Za-z]:)?[^\s:][^:]{0,300}\.go):(?<line>\d+):(?<column>\d+): (?<text>.+)`, // go
  "^(?<text>error TS\\d+: .+)",
];

/** Indented lines that go on with the message, as opposed to quoted source. */
function detailsOf(log: Log, at: number, text: string): string[] {
  const continues = /TS\d+: /.test(text) ? /^ {2,}\S/ : /^\t(?:have|want) |^ *\u00a0/;
  const details = log.takeBody(at, (line) => !continues.test(line));
  if (details.length > 0 || !/^\s*\^$/.test(log.line(at + 2))) return details;
  // javac names the symbol under its excerpt.
  return log.takeBody(at + 2, (line) => !/^ {2,4}(?:symbol|location|required|found|reason):/.test(line));
}

export function diagnostics(log: Log): Finding[] {
  return SHAPES.flatMap((shape) =>
    Array.from(log.find(new RegExp(shape)), ({ at, groups }): Finding => {
      const text = groups.text ?? "";
      const message = [text, ...detailsOf(log, at, text).map((line) => line.trim())].join("\n");
      return { at, message, kind: /warning/i.test(groups.severity ?? "") ? "warning" : undefined, ...placeOf(groups) };
    }),
  );
}
