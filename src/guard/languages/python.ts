import type { Block, Language, Source } from "../syntax";
import { either, HASH_COMMENT, QUOTED } from "../syntax";

const SKIP_MARK = /(?:mark\.|unittest\.|@)(?:skip|xfail|expectedFailure)/;

export const python: Language = {
  files: /\.py$/,
  testFiles: /(?:^|\/)(?:test[^/]*|[^/]*_test|check|verify)\.py$/,
  isFound: (path, commands) =>
    (commands.includes("pytest") ? /(?:^|\/)test_[^/]*$|_test\.py$/ : /(?:^|\/)test[^/]*$|_test\.py$/).test(path),
  syntax: {
    comment: HASH_COMMENT,
    string: either(/"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)/, QUOTED),
    layout: "indentation",
  },
  blocks,
  assertion: /(?:^|\.)_?assert|^(?:pytest\.)?(?:raises|warns)$/,
  chainedAssertion: /^assert_/,
  failure: /^(?:raise|(?:self|pytest)\.fail|(?:sys\.)?exit)$/,
  skip: /^(?:pytest\.(?:skip|xfail|importorskip)|self\.skipTest|(?:unittest\.)?SkipTest|__test__)$/,
};

function blocks(source: Source): Block[] {
  const uses = new Map<string, number>();
  for (const { text } of source.tokens) uses.set(text, (uses.get(text) ?? 0) + 1);
  const collected = new Set([-1]);
  const found: Block[] = [{ name: "", start: -1, body: -1, end: source.tokens.length, isGroup: true }];
  for (const keyword of source.positionsOf(/^(?:def|class)$/)) {
    const line = source.text(keyword - 1) === "async" ? keyword - 1 : keyword;
    const name = source.text(keyword + 1);
    const isGroup = source.text(keyword) === "class";
    // A class of another name counts if it may be a TestCase or is used as a mixin.
    const counts = isGroup
      ? name.startsWith("Test") || source.text(keyword + 2) === "(" || uses.get(name) !== 1
      : name.startsWith("test");
    const parent = source.parent(line);
    if (!counts || (!collected.has(parent) && /^(?:def|async|class)$/.test(source.text(parent)))) continue;
    const start = decoratorsStart(source, line);
    const decorators = source.topLevel(start, line).filter((at) => source.text(at) === "@");
    const names = decorators.map((at) => `@${source.path(at + 1).name}`);
    if (names.some((decorator) => decorator.endsWith("fixture"))) continue;
    if (isGroup) collected.add(line);
    const skipped = names.some((decorator) => SKIP_MARK.test(decorator));
    found.push({
      name,
      start,
      body: line,
      end: source.blockEnd(line),
      isGroup,
      skipped,
      table: tableOf(source, decorators),
    });
  }
  const groups = new Map(found.map((block) => [block.body, block]));
  for (const at of source.positionsOf(/^(?:pytestmark|allow_module_level)$/)) {
    const isMark = source.text(at) === "pytestmark";
    const group = groups.get(isMark ? source.parent(at) : -1);
    if (group && (!isMark || SKIP_MARK.test(source.spell(at, source.statementEnd(at))))) group.skipped = true;
  }
  return found;
}

function decoratorsStart(source: Source, line: number): number {
  let start = line;
  for (let at = line - 1; at >= 0; at--) {
    at = Math.min(at, source.partner(at));
    if (!source.startsLine(at)) continue;
    if (source.text(at) !== "@") break;
    start = at;
  }
  return start;
}

function tableOf(source: Source, decorators: number[]): number | undefined {
  const call = decorators.map((at) => source.path(at + 1)).find(({ name }) => name.endsWith("parametrize"))?.end;
  if (call === undefined) return undefined;
  return source.topLevel(call + 2, source.partner(call)).find((at) => source.spell(at - 1, at + 1) === ",[");
}
