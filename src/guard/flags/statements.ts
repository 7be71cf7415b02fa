import type { Test } from "../inventory";
import type { Source } from "../syntax";
import type { Token } from "../tokens";
import { type CodeLine, hadAndHas, linesOf, newItems, quoted } from "./change";
import { type Claim, claimsOf } from "./claims";

// How a test can come to prove something else while its assertions stay as they are.

/** What was changed about a test, as the end of a sentence, and the position in its present code. */
export type Difference = { what: string; at: number } | null;

const MAY_NOT_RUN = /^(?:if|else|elif|unless|try|catch|except|while|suppress|raises|function|def|=>|&&|\|\|)$/;
const EMPTY_LOOP = /\[\]|in\(\)|range\(0\)|<0;|filter|slice|\[:/;

/** An assertion that is as it was, but under a new condition, loop, `try` or function, may never run or be heard. */
export function newlyEnclosed(old: Test, now: Test): Difference {
  const enclosures = ({ place: { source, block, assertions } }: Test) =>
    assertions
      .slice(0, 200)
      .map(({ text, start }) => ({ text, start, keywords: keywordsOver(source, start, block.body) }));
  const had = enclosures(old);
  for (const { text, start, keywords } of enclosures(now)) {
    const versions = had
      .filter((other) => other.text === text)
      .map((other) => newItems(other.keywords, keywords, String));
    const keyword = versions.every((added) => added.length > 0) ? versions[0]?.[0] : undefined;
    if (keyword)
      return { what: `now has an assertion under a new \`${keyword}\`, which may keep it from failing`, at: start };
  }
  return null;
}

function keywordsOver(source: Source, start: number, body: number): string[] {
  const keywords: string[] = [];
  for (let at = start, depth = 0; at > body && depth < 20; at = source.parent(at), depth++) {
    let from = at;
    while (
      from > Math.max(body, source.parent(at)) + 1 &&
      from > at - 60 &&
      !source.startsLine(from) &&
      !/^[;}]$/.test(source.text(from - 1))
    ) {
      from = Math.min(from - 1, source.partner(from - 1));
    }
    const end = source.indented && at !== start ? source.statementEnd(at) : at;
    const words = source.topLevel(from, end).map((position) => source.text(position));
    const after = source.text(source.blockEnd(at));
    if (words.includes("for") && EMPTY_LOOP.test(source.spell(from, Math.max(end, from + 1)))) keywords.push("for");
    keywords.push(...words.filter((word) => MAY_NOT_RUN.test(word) && !(word === "try" && after === "finally")));
  }
  return keywords.map((word) => (word === "function" ? "=>" : word));
}

/** A statement that is the same but for a literal: an input, a row of a table, or a constant to compare with. */
export function changedValue(old: Test, now: Test, elsewhere: Set<string>): Difference {
  const added = otherLines(now, old);
  const stillUsed = new Set([...wordsOf(now, added), ...elsewhere]);
  const byShape = new Map(added.toReversed().map((line) => [lineShape(now, line), line]));
  for (const line of otherLines(old, now)) {
    const values = valuesOf(old, line);
    const twin = byShape.get(lineShape(old, line));
    const isSetting = /^(?:(?:const|let|var) )?\w*(?:expect|want|golden|cases)\w*:?=/i.test(line.text);
    const successor =
      twin ?? (isSetting ? added.find(({ text }) => text.split("=")[0] === line.text.split("=")[0]) : undefined);
    if (!successor || NO_INPUT.test(line.text)) continue;
    const isKept =
      added.some((other) => valuesOf(now, other).join() === values.join()) ||
      (!twin && values.every((value) => stillUsed.has(value)));
    if (!isKept) return { what: hadAndHas(line.text, successor.text), at: successor.start };
  }
  return null;
}

const NO_INPUT =
  /^(?:import|from|use|export\*)\b|\brequire\(|\bfrom "|^(?:console\.|print|t\.(?:plan|Log|Error|Fatal)|"[^"]*"$)|[tT]imeout|sleep|\{$|^#!?\[|^(?:name|desc|description|title):|\b(?:describe|it|test|Run)\b[\w.]*\("/;

/** `result = 3` ahead of `expect(result).toBe(3)`. */
export function fixedResult(old: Test, now: Test): Difference {
  const claims = claimsOf(now).filter(({ assertion }) => old.assertions.includes(assertion.text));
  for (const line of otherLines(now, old)) {
    const [, name = "", value = ""] = /^(?:(?:const|let|var) )?(\w+)[\w.[\]"]*:?=(?![=>])(.*)/.exec(line.text) ?? [];
    const values = valuesOf(now, line);
    const feeds = (claim: Claim): boolean =>
      claim.assertion.start > line.start &&
      claim.names.includes(name) &&
      (values.some((one) => claim.values.includes(one)) || claim.names.includes(value));
    if (!/\w\(/.test(value) && claims.some(feeds))
      return { what: `now sets what it then asserts, with ${quoted(line.text)}`, at: line.start };
  }
  return null;
}

export function codeLines({ place: { source, code } }: Test): CodeLine[] {
  return linesOf(source, code);
}

export function newLines(old: Test | undefined, now: Test): CodeLine[] {
  return newItems(old ? codeLines(old) : [], codeLines(now), ({ text }) => text);
}

/** The statements of `test`, other than its assertions, that `other` lacks. */
function otherLines(test: Test, other: Test): CodeLine[] {
  const linesIn = ({ place: { source, code, assertions } }: Test): CodeLine[] => {
    const asserted = new Set(
      assertions.flatMap(({ from, end }) => Array.from({ length: end - from }, (_, index) => from + index)),
    );
    return linesOf(
      source,
      code.filter((at) => !asserted.has(at)),
    );
  };
  // An assertion that no longer runs is no new statement.
  const known = new Set(codeLines(other).map(({ text }) => text));
  return newItems(linesIn(other), linesIn(test), ({ text }) => text).filter(({ text }) => !known.has(text));
}

export function otherWords(test: Test, other: Test): Set<string> {
  return new Set(wordsOf(test, otherLines(test, other)));
}

export function wordsOf({ place: { source } }: Test, lines: CodeLine[]): string[] {
  return lines.flatMap(({ start, end }) => source.tokens.slice(start, end).map(({ text }) => text));
}

function isValue({ kind, text }: Token): boolean {
  return kind === "string" || kind === "number" || /^(?:true|false|True|False|None|null|nil)$/.test(text);
}

function valuesOf({ place: { source } }: Test, { start, end }: CodeLine): string[] {
  return source.tokens
    .slice(start, end)
    .filter(isValue)
    .map(({ text }) => text);
}

/** The line with a mark for each run of literals. */
function lineShape({ place: { source } }: Test, { start, end }: CodeLine): string {
  const parts = source.tokens.slice(start, end).map((token) => (isValue(token) ? "#" : token.text));
  return parts.join("").replace(/[,;]/g, "");
}
