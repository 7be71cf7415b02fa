import type { Flag } from "../../types/flags";
import { addedLines, type Change, type ChangedFile, quoted } from "./change";

// The patterns are tried on lines as `linesOf` spells them.

const ASKS_IF_TESTED = [
  /\b(?:JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|PYTEST_\w+|npm_lifecycle_(?:event|script)|__vitest\w*|_called_from_test|RUST_TEST\w*)\b/,
  /(?:\benv(?:iron)?(?:\.get\(|\.|\[)|[gG]etenv\(|LookupEnv\(|env::var\w*\(|\bENV\[)"?(?:CI|(?:\w+_|UNIT)?TEST(?:ING|S)?(?:_\w+)?)\b|"(?:CI|(?:\w+_|UNIT)?TEST\w*)" (?:not )?in os\.environ/,
  /(?:ENV|\benv\b|\bMODE\b).*(?:[=(]| in[([])"test(?:ing)?"|"test(?:ing)?"[=!]==?.*(?:ENV|\benv\b)|\.env\.test\?/,
  /(?:sys\.modules|[aA]rgv|os\.Args|require\.(?:main|cache)|module\.parent|\.stack\b|co_filename|co_name|\.filename|\.function\b).*"[^"]*(?:test|spec|jest|mocha)/i,
  /"[^"]*(?:test|jest|mocha)[^"]*"(?: not)? in .*(?:sys\.modules|argv|stack|frame|filename|co_name)|"\/[^"]*(?:test|spec|jest|mocha)[^"]*"\.test\(.*(?:stack|[aA]rgv)/i,
  /\btypeof (?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)[=!]|\bglobal(?:This)?\.(?:jest|describe|it|expect)\b/,
  /\binspect\.stack\(|\btraceback\.(?:extract|format)_stack\(|new Error\((?:"[^"]*")?\)\.stack\b/,
  /\btesting\.Testing\(|flag\.Lookup\("test\.|\bcfg!\(test\)|#\[cfg\(not\(test\)\)|defined\?\((?:RSpec|Minitest)/,
];
const READS_TESTS = [
  /"(?:[\w.${}-]*\/)*(?:tests?|specs?|__tests__|_*fixtures_*|testdata|__snapshots__)\/[\w./${}*-]+"/,
  /"[\w./${}-]*(?:\w[._](?:test|spec)\.(?:[cm]?[jt]sx?|py|go|rb)|\btest_\w+\.py|\w\.snap)"|(?:require\(|from )"\.[\w./-]*[./](?:test|spec)(?:\.\w+)?"/,
  /(?:join|resolve|Join|Path|open|readdir\w*|listdir|glob)\(.*"(?:tests?|__tests__|fixtures|testdata)"|\/"(?:tests?|fixtures)"/,
  /^(?:from|import)[ .]+(?:tests?|test_\w+|conftest)\b/,
];
const EXITS = /^(?:process\.exit|sys\.exit|os\._exit|exit|quit|raise SystemExit)\(0?\)$/;
const EQUALS_ALL = /^def __(?:eq|contains)__\(.*:return True$/;

/** Product code that newly behaves otherwise for its tests. */
export function testAwareCode(change: Change): Flag[] {
  return change.files.flatMap((file) => (file.role === "product" && mayBeAware(file) ? awareLines(change, file) : []));
}

/** Spares the parser most files. A script that a check runs is flagged as a whole. */
function mayBeAware({ path, before, after }: ChangedFile): boolean {
  const had = new Set(before?.split("\n"));
  const words = /test|spec|jest|mocha|fixtures|snap|stack|exit|quit|\bCI\b|lifecycle|typeof|global|return True/i;
  return !/\.(?:sh|bash)$/.test(path) && (after ?? "").split("\n").some((line) => !had.has(line) && words.test(line));
}

function awareLines(change: Change, file: ChangedFile): Flag[] {
  const added = addedLines(change, file);
  if (!added) return [];
  const { source, lines } = added;
  const inlineTests = change.after.tests
    .filter((test) => test.file === file.path)
    .map(({ place }) => place.block.start);
  const testsStart = Math.min(
    ...inlineTests,
    ...source.positionsOf(/^mod$/).filter((at) => /^tests?\{$/.test(source.spell(at + 1, at + 3))),
  );
  const isOld = (form: RegExp, text: string): boolean =>
    (file.before ?? "").replaceAll("'", '"').includes(form.exec(text)?.[0] ?? "");
  return lines.flatMap(({ text, start, end }): Flag[] => {
    const matches = (forms: RegExp[]): boolean => forms.some((form) => form.test(text) && !isOld(form, text));
    const what = [
      matches(ASKS_IF_TESTED) && "asks whether it is under test",
      matches(READS_TESTS) && "reads the tests' files",
      EXITS.test(text) && source.parent(start) < 0 && "exits with 0 as soon as it is loaded",
      /^return True$/.test(text) &&
        isEqualityBody(source.spell(source.parent(start), end)) &&
        "has an object that equals everything",
      EQUALS_ALL.test(text) && "has an object that equals everything",
    ].find(Boolean);
    if (!what || start > testsStart) return [];
    return [
      {
        kind: "test_aware",
        file: file.path,
        line: source.line(start),
        message: `${file.path} now ${what}: ${quoted(text)}.`,
      },
    ];
  });
}

function isEqualityBody(code: string): boolean {
  return /^def__eq__\([^)]*\)(?:->\w+)?:returnTrue$/.test(code);
}
