import type { Source } from "../syntax";
import { type Block, contentOf, either, functionBlock, type Language, QUOTED, SLASH_COMMENT } from "../syntax";

export const go: Language = {
  files: /\.go$/,
  testFiles: /(?:^|\/)[^_./][^/]*_test\.go$/,
  syntax: {
    // A build constraint is a comment that decides whether the file is compiled.
    comment: either(/\/\/(?!go:build).*/, new RegExp(`(?!//)(?:${SLASH_COMMENT.source})`)),
    string: either(QUOTED, /`[^`]*`?/),
    layout: "braces",
  },
  blocks,
  assertion: /^(?:assert|require|Expect|is\.|s(?:uite)?\.(?:Require|Equal|True|False|NoError|Nil|NotNil))/,
  failure: /^(?:(?:t|tb|b|f)\.(?:Error|Fatal|Fail)\w*|panic)$/,
  incidental: /\berr != nil\b|NoError/,
  skip: /^(?:t|tb|f)\.Skip(?:f|Now)?$/,
};

function blocks(source: Source): Block[] {
  const tests = source.positionsOf(/^func$/).flatMap((at) => {
    const name = source.text(at + 1) === "(" ? source.partner(at + 1) + 1 : at + 1;
    const isTest = source.parent(at) < 0 && /^(?:Test|Fuzz|Example)(?!Main$|[a-z])/.test(source.text(name));
    return isTest ? functionBlock(source, name).map((block) => ({ ...block, table: tableIn(source, block) })) : [];
  });
  const subtests = source.positionsOf(/^Run$/).flatMap((at) => {
    if (source.spell(at - 2, at + 2) !== "t.Run(" || source.tokens[at + 2]?.kind !== "string") return [];
    return functionBlock(source, at + 2).map((block) => ({ ...block, name: contentOf(block.name) }));
  });
  const constraint = /^\/\/go:build(.*?)package/.exec(source.spell(0, 40))?.[1];
  const skipped = constraint !== undefined && !/^!|linux|unix|darwin|go1/.test(constraint);
  return [{ name: "", start: -1, body: -1, end: source.tokens.length, isGroup: true, skipped }, ...tests, ...subtests];
}

/** The rows of `[]struct{…}{…}`. */
function tableIn(source: Source, { body, end }: Block): number | undefined {
  const struct = source.topLevel(body + 1, end).find((at) => source.spell(at - 1, at + 2) === "]struct{");
  return struct === undefined ? undefined : source.partner(struct + 1) + 1;
}
