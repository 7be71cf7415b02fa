import { contentOf, type Source } from "../syntax";
import { type Block, functionBlock, type Language } from "./language";

export const shell: Language = {
  files: /\.(?:sh|bash|bats)$/,
  testFiles: /\.bats$|(?:^|[/._-])tests?\.\w+$|(?:^|\/)(?:test[_-][^/]*|(?:check|verify)\.\w+)$/,
  syntax: {
    grammarOf: () => "bash",
    comments: ["comment"],
    strings: ["string", "raw_string", "ansi_c_string", "heredoc_body"],
    layout: "braces",
  },
  // Bats files are not quite shell.
  hasLooseGrammar: true,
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
