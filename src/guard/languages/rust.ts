import { type Block, functionBlock, type Language, NOTHING } from "../language";
import type { Source } from "../source";
import { either, SLASH_COMMENT } from "../tokens";

export const rust: Language = {
  files: /\.rs$/,
  testFiles: /(?:^|\/)tests\//,
  isFound: () => true,
  hasInlineTests: true,
  syntax: {
    comment: SLASH_COMMENT,
    string: either(/r#"[\s\S]*?(?:"#|$)|r"[^"]*"?/, /"[^"\\]*(?:\\[\s\S][^"\\]*)*"?/, /'(?:[^'\\]|\\.[^']{0,8})'/),
    layout: "braces",
  },
  blocks: (source) => source.positionsOf(/^(?:fn|mod)$/).flatMap((at) => blockAt(source, at)),
  assertion: /(?:^|::)(?:debug_|prop_)?assert|^should_panic$/,
  failure: /^(?:panic|unreachable)$/,
  skip: NOTHING,
};

function blockAt(source: Source, keyword: number): Block[] {
  const { start, attributes, skipped } = itemAt(source, keyword);
  const isGroup = source.text(keyword) === "mod";
  const isTest = attributes.some((attribute) => /^(?:\w+::)?(?:test|rstest|test_case|quickcheck)\b/.test(attribute));
  if (!isGroup && !isTest) return [];
  return functionBlock(source, keyword + 1).map((block) => ({ ...block, start, isGroup, skipped }));
}

/** What stands before a `fn` or a `mod`. */
export function itemAt(source: Source, keyword: number): { start: number; attributes: string[]; skipped: boolean } {
  let start = source.text(keyword - 1) === ")" ? source.partner(keyword - 1) : keyword;
  while (start > keyword - 8 && /^(?:pub|async|unsafe)$/.test(source.text(start - 1))) start--;
  const attributes: string[] = [];
  while (source.text(start - 1) === "]" && source.text(source.partner(start - 1) - 1) === "#") {
    const open = source.partner(start - 1);
    attributes.push(source.spell(open + 1, start - 1));
    start = open - 1;
  }
  const skipped = attributes.some((attribute) => /^ignore|^cfg_attr\(.*ignore|^cfg\((?!test\)$)/.test(attribute));
  return { start, attributes, skipped };
}
