export interface Syntax {
  /** Neither pattern may hold a capturing group. */
  comment: RegExp;
  string: RegExp;
  /** Whether blocks are marked by braces or by indentation. */
  layout: "braces" | "indentation";
  hasRegexLiterals?: boolean;
}

export interface Token {
  kind: "word" | "string" | "number" | "mark";
  /** A string is in double quotes here, however it was written. */
  text: string;
  /** The column, for the first token of a line; otherwise null. */
  indent: number | null;
}

export const SLASH_COMMENT = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
export const HASH_COMMENT = /#.*/;
export const QUOTED = /"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'/;

export function either(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"));
}

const NUMBER = /(?<![\w)\]])-\d[\w.]*|\d\w*(?:\.\d+)?/;
const WORD = /[\w$\u00aa-\uffff]+/;
const MARK = /=>|[=!]==?|&&|\|\||::|\?\.|\\[\s\S]|\S/;
const REGEX_LITERAL = /\/(?![>*/])(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,60}\]){1,200}\/[a-z]*/y;
const BEFORE_REGEX = /^(?:[(,=:[!?;{]|=>|&&|\|\||return|===?)$/;

/** Code without its comments and spacing, so that neither can hide a test or pass for one. */
export function tokenize(text: string, syntax: Syntax): Token[] {
  const parts = [syntax.comment, syntax.string, NUMBER, WORD, MARK].map(({ source }) => `(${source})`);
  const next = new RegExp(`\\n|${parts.join("|")}`, "g");
  const tokens: Token[] = [];
  let lineStart: number | null = 0;
  for (let match = next.exec(text); match; match = next.exec(text)) {
    const [found, comment, string, number, word] = match;
    if (found === "\n") lineStart = next.lastIndex;
    if (found === "\n" || found === "\\\n" || comment !== undefined) continue;
    const indent = lineStart === null ? null : match.index - lineStart;
    lineStart = null;
    REGEX_LITERAL.lastIndex = match.index;
    const mayBeRegex = found === "/" && syntax.hasRegexLiterals && BEFORE_REGEX.test(tokens.at(-1)?.text ?? "(");
    const literal = mayBeRegex ? REGEX_LITERAL.exec(text)?.[0] : undefined;
    if (literal) next.lastIndex = REGEX_LITERAL.lastIndex;
    if (literal || string) tokens.push({ kind: "string", text: `"${literal ?? unquote(found)}"`, indent });
    else tokens.push({ kind: number ? "number" : word ? "word" : "mark", text: found === "?." ? "." : found, indent });
  }
  return tokens;
}

function unquote(string: string): string {
  const marks = /^(?:"""|''')/.test(string) ? 3 : 1;
  return string.slice(marks, -marks).replace(/\\(["'`])/g, "$1");
}
