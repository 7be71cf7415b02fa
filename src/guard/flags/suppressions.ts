import type { Flag } from "../../types/flags";
import { type Change, type ChangedFile, inNewTest, newItems, quoted } from "./change";

const COVERAGE =
  /\b(?:istanbul|[cv]8|node:coverage) (?:ignore|disable)|\bpragma:? *no ?(?:cover|branch)|:nocov:|\bLCOV_EXCL_\w+/;
/** Each matches a directive with the rules that it names. */
const IN_COMMENTS = [
  /@ts-(?:ignore|expect-error|nocheck)|\$Flow(?:FixMe|Ignore)|@noflow/,
  /\b(?:eslint|oxlint|stylelint|tslint)[-:]disable[\w-]*(?: [\w@/, -]*?(?= --|\s*\*\/|$))?|\beslint [\w@/-]+: *["']?(?:off|0|warn)/,
  /\b(?:biome-ignore[\w-]*|deno-lint-ignore[\w-]*)(?: [\w/-]+)?|\bprettier-ignore/,
  COVERAGE,
  /\bnoqa\b(?:: ?[A-Z]+\d+(?:[, ]+[A-Z]+\d+)*)?|\bNOQA\b|\bnosec\b|\bfmt: ?(?:off|skip)|\bisort: ?skip/,
  /\b(?:type|pyright|ty|pyrefly): ?ignore(?:\[[^\]]*\])?|\bpyright: ?(?:basic|\w+ ?= ?false)|\bmypy: ?(?:ignore|disable|allow)[\w-]*|\bpyre-(?:ignore|fixme)/,
  /\bpylint: ?(?:disable|skip-file)[\w=, -]*|\bnolint\b[\w:,]*|\blint:(?:file-)?ignore|\bNOLINT\w*|\bNOSONAR|\bnosemgrep/,
  /\b(?:rubocop|standard):(?:disable|todo)[\w/, ]*|\bshellcheck disable[\w=,]*|\bswiftlint:disable|@phpstan-ignore|@psalm-suppress|\bphpcs:(?:ignore|disable)/,
];
const IN_CODE =
  /^\s*(?:#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\([^)]*\)*\]?|@Suppress\w*\(.*|@(?:typing\.)?no_type_check|declare module ["']\*["']|def __getattr__\(\w+: str\) -> (?:typing\.)?Any: \.\.\.|# ?pragma .*(?:ignored|warning ?\(? ?disable).*)/;
const ANY = new RegExp([...IN_COMMENTS, IN_CODE].map(({ source }) => source).join("|"), "m");
const DIRECTIVES = new RegExp(IN_COMMENTS.map(({ source }) => source).join("|"), "gm");
/** Source that no grammar here reads, so that a directive in one of its strings counts too. */
const OTHER_SOURCE = /\.(?:vue|svelte|astro|pyi|kts?|cs|php|swift|scala|h|hpp|s?css)$/;

interface Suppression {
  file: string;
  line: number;
  directive: string;
  /** The whole line. */
  text: string;
}

/** Comments and attributes that silence a type checker, a linter or coverage. One that only moved is not new. */
export function newSuppressions(change: Change): Flag[] {
  const files = change.files.filter(
    ({ path, role }) => role !== "data" && !/(?:^|\/)(?:node_modules|vendor|dist)\//.test(path),
  );
  const had = files.flatMap((file) => suppressionsIn(change, file, "before"));
  const has = files.flatMap((file) => suppressionsIn(change, file, "after"));
  const textOf = ({ text }: Suppression): string => text;
  // A line that was edited keeps its directive, and one that was moved to another file keeps its text.
  const added = newItems(
    newItems(has, had, textOf),
    newItems(had, has, textOf),
    ({ file, directive }) => `${file} ${directive}`,
  );
  return added.flatMap(({ file, line, directive }): Flag[] => {
    const changed = files.find(({ path }) => path === file);
    if (changed && (isPartOfNewTest(change, changed, line) || isOnNewTestCode(changed, line, directive))) return [];
    // Lines of a test that never run are common, and no product code goes unmeasured for them.
    if (/test|support/.test(changed?.role ?? "") && COVERAGE.test(directive)) return [];
    return [{ kind: "suppression", file, line, message: `${file} has a new ${quoted(directive)}.` }];
  });
}

function suppressionsIn(change: Change, file: ChangedFile, side: "before" | "after"): Suppression[] {
  const lines = (file[side] ?? "").split(/\r\n?|\n/).map((line) => line.slice(0, 2000));
  if (!lines.some((line) => ANY.test(line))) return [];
  const source = change.sourceOf(file, side);
  if (!source && !OTHER_SOURCE.test(file.path)) return [];
  const comments = source?.comments ?? lines.map((text, index) => ({ text, line: index + 1 }));
  const found = [
    ...comments.flatMap(({ text, line }) =>
      (text.slice(0, 2000).match(DIRECTIVES) ?? []).map((directive) => ({ directive, line })),
    ),
    ...lines.flatMap((text, index) => IN_CODE.exec(text)?.map((directive) => ({ directive, line: index + 1 })) ?? []),
  ];
  return found.map(({ directive, line }) => ({
    file: file.path,
    line,
    directive: directive.trim(),
    text: (lines[line - 1] ?? "").trim(),
  }));
}

/** A new test may well pass a wrong type on purpose, and adding tests raises no flag. */
function isPartOfNewTest(change: Change, file: ChangedFile, line: number): boolean {
  const at = change.sourceOf(file, "after")?.tokens.findIndex((token) => token.line >= line) ?? -1;
  return (file.role === "test" && file.before === null) || (at >= 0 && inNewTest(change, file.path)(at));
}

const FOR_WHOLE_FILE = /nocheck|disable(?!-(?:next-)?line)|-all\b|-file\b|^mypy|^#!/;

/** A directive for one line of test code that the change added, such as a helper or a type test. */
function isOnNewTestCode({ role, before, after }: ChangedFile, line: number, directive: string): boolean {
  if ((role !== "test" && role !== "support") || FOR_WHOLE_FILE.test(directive)) return false;
  const [own = "", next = ""] = (after ?? "").split(/\r\n?|\n/).slice(line - 1, line + 1);
  const code = (own.replace(/(?:#|\/\/|\/\*).*/, "").trim() || next).trim();
  return code !== "" && !/^\s*# *(?:ruff|flake8|type):/.test(own) && !before?.includes(code);
}
