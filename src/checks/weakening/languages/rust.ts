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
  let start = keyword;
  while (start > keyword - 4 && /^(?:pub|async|unsafe)$/.test(source.text(start - 1))) start--;
  const attributes: string[] = [];
  while (source.text(start - 1) === "]" && source.text(source.partner(start - 1) - 1) === "#") {
    const open = source.partner(start - 1);
    attributes.push(source.spell(open + 1, start - 1));
    start = open - 1;
  }
  const has = (pattern: RegExp): boolean => attributes.some((attribute) => pattern.test(attribute));
  const isGroup = source.text(keyword) === "mod";
  if (!isGroup && !has(/^(?:\w+::)?(?:test|rstest|test_case|quickcheck)\b/)) return [];
  const skipped = has(/^ignore|^cfg_attr\(.*ignore|^cfg\((?!test\)$)/);
  return functionBlock(source, keyword + 1).map((block) => ({ ...block, start, isGroup, skipped }));
}
