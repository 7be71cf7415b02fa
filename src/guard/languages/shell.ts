import type { Source } from "../syntax";
import { type Block, contentOf, functionBlock, type Language } from "../syntax";

export const shell: Language = {
  files: /\.(?:sh|bash|bats)$/,
  testFiles: /\.bats$|(?:^|[/._-])tests?\.\w+$|(?:^|\/)(?:test[_-][^/]*|(?:check|verify)\.\w+)$/,
  syntax: { comment: /(?<![^\s;])#.*/, string: /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\n]*'/, layout: "braces" },
  blocks: (source) => source.positionsOf(/^test/).flatMap((at) => blockAt(source, at)),
  assertion: /^(?:\[|test|grep|diff|cmp)$|^(?:assert|refute)/,
  failure: /^(?:exit|fail|die)$/,
  skip: /^(?:skip|startSkipping)$/,
};

function blockAt(source: Source, at: number): Block[] {
  if (source.spell(at + 1, at + 3) === "()") return functionBlock(source, at);
  if (source.spell(at - 1, at + 1) !== "@test") return [];
  return functionBlock(source, at + 1).map((block) => ({ ...block, name: contentOf(block.name) }));
}
