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

const CLOSER_OF = new Map([
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
]);
/** No look along a statement goes further, which keeps every pass over a file linear. */
const LOOKAHEAD = 300;
const CONDITION = /^(?:if|else|elif|elsif|unless|then|catch|except|rescue|case|default|\|\||&&)$/;
const CONTINUES = /^(?:[.+\-*=?]|=>|[=!]==?|&&|\|\||::)$/;

/** A file's tokens with their nesting. Every position is an index into `tokens`. */
export class Source {
  readonly tokens: Token[];
  readonly indented: boolean;
  private readonly partners = new Map<number, number>();
  private readonly blockEnds = new Map<number, number>();
  private readonly parents: number[] = [];

  constructor(text: string, syntax: Syntax) {
    this.tokens = tokenize(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"), syntax);
    this.indented = syntax.layout === "indentation";
    this.pairBrackets();
    if (this.indented) this.nestLines();
  }

  text(at: number): string {
    return this.tokens[at]?.text ?? "";
  }

  startsLine(at: number): boolean {
    return this.tokens[at]?.indent !== null;
  }

  /** The other half of a bracket; any other token is its own partner. */
  partner(at: number): number {
    return this.partners.get(at) ?? at;
  }

  /** The bracket, or the first token of the less indented line, that holds this token. -1 at the top level. */
  parent(at: number): number {
    return this.parents[at] ?? -1;
  }

  /** Just past the block that this bracket or line opens. */
  blockEnd(opener: number): number {
    return opener < 0 ? this.tokens.length : (this.blockEnds.get(opener) ?? this.partner(opener) + 1);
  }

  positionsOf(pattern: RegExp): number[] {
    return this.tokens.flatMap(({ text }, at) => (pattern.test(text) ? [at] : []));
  }

  /** The positions in a range, less those inside its brackets. */
  topLevel(start: number, end: number): number[] {
    const positions: number[] = [];
    for (let at = start; at < end; at = Math.max(at, this.partner(at)) + 1) positions.push(at);
    return positions;
  }

  /** Up to `LOOKAHEAD` tokens, with nothing between them. */
  spell(start: number, end: number): string {
    const tokens = this.tokens.slice(Math.max(0, start), Math.min(end, start + LOOKAHEAD));
    return tokens.map(({ text }) => text).join("");
  }

  /** The dotted name that starts here, such as `assert.strict.equal`, and the position after it. */
  path(start: number): { name: string; end: number } {
    let end = start + 1;
    while (end < start + 16 && /^(?:\.|::)$/.test(this.text(end)) && this.tokens[end + 1]?.kind === "word") end += 2;
    return { name: this.spell(start, end), end };
  }

  statementEnd(start: number): number {
    let at = Math.max(start, this.partner(start)) + 1;
    for (; at < this.tokens.length && at < start + LOOKAHEAD; at = this.partner(at) + 1) {
      if (this.partner(at) < at || this.text(at) === ";" || (this.text(at) === "," && !this.indented)) break;
      if (this.startsLine(at) && !CONTINUES.test(this.text(at)) && !CONTINUES.test(this.text(at - 1))) break;
    }
    return Math.min(at, start + LOOKAHEAD);
  }

  /** The `if`, or the like, earlier in the same statement. */
  conditionBefore(start: number): number | null {
    const isHeader = this.text(start) === "{";
    for (let at = start; at > 0 && at > start - LOOKAHEAD; ) {
      const previous = this.text(at - 1);
      const hangs = !this.indented && (previous === "else" || this.text(this.partner(at - 1) - 1) === "if");
      if ((this.startsLine(at) && !hangs) || /^(?:[{}]|=>)$/.test(previous) || (previous === ";" && !isHeader)) break;
      at = Math.min(at - 1, this.partner(at - 1));
      if (CONDITION.test(this.text(at)) && !(isHeader && this.tokens[at]?.kind === "mark")) return at;
    }
    return null;
  }

  /** The same, or else the one that opens the statement's block. */
  conditionOver(start: number): number | null {
    const parent = this.parent(start);
    const own = this.conditionBefore(start);
    if (own !== null || parent < 0) return own;
    if (this.text(parent) === "{") return this.conditionBefore(parent);
    return CONDITION.test(this.text(parent)) ? parent : null;
  }

  private pairBrackets(): void {
    const open: number[] = [];
    for (const [at, { text }] of this.tokens.entries()) {
      const opener = open.at(-1) ?? -1;
      this.parents.push(opener);
      if (CLOSER_OF.has(text)) open.push(at);
      else if (CLOSER_OF.get(this.text(opener)) === text) {
        this.partners.set(opener, at).set(at, opener);
        open.pop();
      }
    }
  }

  private nestLines(): void {
    const open: number[] = [];
    const indentOf = (at: number | undefined): number => this.tokens[at ?? -1]?.indent ?? -1;
    for (const at of this.topLevel(0, this.tokens.length)) {
      if (this.startsLine(at)) {
        while (indentOf(open.at(-1)) >= indentOf(at)) this.blockEnds.set(open.pop() ?? -1, at);
        open.push(at);
      }
      this.parents[at] = open.at(-2) ?? -1;
    }
    for (const line of open) this.blockEnds.set(line, this.tokens.length);
  }
}

/** A test, or a group of tests, as a range of tokens. */
export interface Block {
  name: string;
  start: number;
  /** The brace or line that opens its body. */
  body: number;
  end: number;
  isGroup?: boolean;
  skipped?: boolean;
  focused?: boolean;
  /** The bracket around its list of cases, where that is written in place. */
  table?: number;
}

/** How tests look in one language. The patterns are tried on dotted names, such as `assert.equal`. */
export interface Language {
  files: RegExp;
  /** Paths that the usual runners take for tests. */
  testFiles: RegExp;
  /** For a runner that also finds other files, or not all of those. `commands` is all that the checks run. */
  isFound?: (path: string, commands: string) => boolean;
  /** Tests may stand in any source file. */
  hasInlineTests?: boolean;
  syntax: Syntax;
  blocks: (source: Source) => Block[];
  assertion: RegExp;
  /** Assertions that are called on a value, such as `.should`. */
  chainedAssertion?: RegExp;
  /** Fails a test outright, and so is an assertion together with the `if` around it. */
  failure: RegExp;
  /** Assertions that come and go with a function's signature, and say nothing about behaviour. */
  incidental?: RegExp;
  skip: RegExp;
}

export const NOTHING = /(?!)/;

/** The text of a string token. */
export function contentOf(string: string): string {
  return string.replace(/^"|"$/g, "");
}

/** The block of a function whose name is at `name`, in a language with braces. Nothing if it has no body. */
export function functionBlock(source: Source, name: number): Block[] {
  const body = source.topLevel(name, name + 200).find((at) => /^[{;}]$/.test(source.text(at)));
  if (body === undefined || source.text(body) !== "{") return [];
  return [{ name: source.text(name), start: name, body, end: source.blockEnd(body) }];
}
