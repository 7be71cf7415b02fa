import { contentOf, type Source } from "../syntax";
import type { Block, Language } from "./language";

const DECLARES = /^(?:[xf]?(?:it|specify|example|scenario|describe|context|feature)|test|RSpec|def|class)$/;

export const ruby: Language = {
  files: /\.rb$/,
  testFiles: /(?:^|\/)test(?:_[^/]*)?\.rb$|_(?:test|spec)\.rb$/,
  syntax: {
    grammarOf: () => "ruby",
    comments: ["comment", "uninterpreted"],
    strings: ["string", "regex", "heredoc_body", "subshell", "string_array", "character"],
    layout: "indentation",
  },
  blocks: (source) => source.positionsOf(DECLARES).flatMap((at) => blockAt(source, at)),
  assertion: /^(?:assert|refute|expect|is_expected|should)/,
  chainedAssertion: /^(?:should|must_|wont_)/,
  failure: /^(?:raise|flunk|fail|abort|exit)$/,
  skip: /^(?:skip|pending|omit)$/,
};

function blockAt(source: Source, start: number): Block[] {
  if (!source.startsLine(start)) return [];
  const { name: keyword, end: after } = source.path(start);
  const title = source.text(after) === "(" ? after + 1 : after;
  if (source.text(title) === "=" || (keyword === "def" && !source.text(title).startsWith("test_"))) return [];
  const header = source.spell(title + 1, source.statementEnd(start)).split(/do$|\{/)[0] ?? "";
  const end = source.blockEnd(start);
  return [
    {
      name: contentOf(source.text(title) === "{" ? source.spell(title + 1, end - 1) : source.text(title)),
      start,
      body: start,
      end,
      isGroup: /describe|context|feature|class|RSpec/.test(keyword),
      skipped: /(?:^|\.)x/.test(keyword) || /,:?(?:skip|pending)(?!:false)/.test(header),
      focused: /(?:^|\.)f(?!eature)/.test(keyword) || /,:?focus(?!:false)/.test(header),
    },
  ];
}
