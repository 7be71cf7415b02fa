import type { Test } from "../inventory";
import { languageOf } from "../languages";
import { javascript } from "../languages/javascript";
import type { Token } from "../tokens";

// What formatters, linters and upgrade tools rewrite without a change of meaning.
// Code is a list of its tokens' texts here, and a string is one that starts with a quote.

/** Finds a spelling at this position, and gives how many tokens it has and its usual form. */
type Rewrite = (code: string[], at: number) => [length: number, usual: string[]] | null;

const NAME = /^[A-Za-z_$][\w$]*$/;
const isString = (word = ""): boolean => word.startsWith('"');
const endsValue = (word = ""): boolean => /[\w)\]]$/.test(word);
const spell = (code: string[], at: number, length: number): string => code.slice(at, at + length).join("");

/** These tokens of a test, each in one of its equal spellings. */
export function respelled(tokens: Token[], { file, place }: Test): string[] {
  const rewrites = place.source.indented ? IN_PYTHON : languageOf(file) === javascript ? IN_JAVASCRIPT : [];
  let code = tokens
    .filter(({ text }, at) => text !== ";" && !(text === "," && /^[)\]}]?$/.test(tokens[at + 1]?.text ?? "")))
    .map(({ kind, text }) =>
      kind === "number" ? text.replaceAll("_", "") : text.replace(/(?<!\\)\\x\w\w/g, (byte) => byte.toLowerCase()),
    );
  for (const rewrite of rewrites) {
    const rewritten: string[] = [];
    for (let at = 0; at < code.length; ) {
      const [length, usual] = rewrite(code, at) ?? [1, code.slice(at, at + 1)];
      rewritten.push(...usual);
      at += length;
    }
    code = rewritten;
  }
  return code;
}

/** The parts between separators, from `start` up to the bracket that closes them or the end, and where that is. */
export function partsOf(code: string[], start: number, separator = /^,$/): { parts: string[][]; end: number } {
  const parts: string[][] = [[]];
  let end = start;
  for (let depth = 0; end < code.length; end++) {
    const word = code[end] ?? "";
    depth += /^[([{]$/.test(word) ? 1 : /^[)\]}]$/.test(word) ? -1 : 0;
    if (depth < 0) break;
    if (depth === 0 && separator.test(word)) parts.push([]);
    else parts.at(-1)?.push(word);
  }
  return { parts, end };
}

/** `headers["host"]` as `headers.host`, and `{ "a": 1 }` as `{ a: 1 }`. */
const bareKey: Rewrite = (code, at) => {
  const key = isString(code[at + 1]) ? code[at + 1]?.slice(1, -1) : undefined;
  if (key === undefined || !NAME.test(key)) return null;
  if (code[at] === "[" && code[at + 2] === "]" && endsValue(code[at - 1])) return [3, [".", key]];
  return /^[{,]$/.test(code[at] ?? "") && code[at + 2] === ":" ? [2, [code[at] ?? "", key]] : null;
};

/** `{ a: a }` as `{ a }`. */
const shorthand: Rewrite = (code, at) =>
  code[at] === ":" && code[at - 1] === code[at + 1] && /^[,}]$/.test(code[at + 2] ?? "") ? [2, []] : null;

/** `a!.b` and `get<User>()` without their types. In `expectTypeOf<T>()` the type is what is expected. */
const untyped: Rewrite = (code, at) => {
  if (code[at] === "!") return endsValue(code[at - 1]) && /^[.[),]?$/.test(code[at + 1] ?? "") ? [1, []] : null;
  if (code[at] !== "<" || !NAME.test(code[at - 1] ?? "") || /Type|expect|assert/.test(code[at - 1] ?? "")) return null;
  const length = code.indexOf(">", at) + 1 - at;
  return length > 0 && /^<(?!any|never)[\w.,[\]]+>\($/.test(spell(code, at, length + 1)) ? [length, []] : null;
};

/** `function (a) {` and `a => {` as `(a) => {`. */
const arrow: Rewrite = (code, at) => {
  if (code[at + 1] === "=>" && NAME.test(code[at] ?? "")) return [1, ["(", code[at] ?? "", ")"]];
  if (spell(code, at, 2) !== "function(") return null;
  const { end } = partsOf(code, at + 2);
  return [end + 1 - at, [...code.slice(at + 1, end + 1), "=>"]];
};

/** `"a" + b` as a template, where the sum is a whole value. */
const template: Rewrite = (code, at) => {
  if (!/^[(,=:[]$/.test(code[at - 1] ?? "") || !code.slice(at, at + 8).includes("+")) return null;
  const [sum = []] = partsOf(code, at).parts;
  const terms = partsOf(sum, 0, /^\+$/).parts;
  const isText = (term: string[]): boolean => term.length === 1 && isString(term[0]);
  if (!terms.slice(0, 2).some(isText) || !terms.every((term) => isText(term) || /^[\w.$]+$/.test(term.join(""))))
    return null;
  const pieces = terms.map((term) => (isText(term) ? term.join("").slice(1, -1) : `\${${term.join("")}}`));
  return [sum.length, [`"${pieces.join("")}"`]];
};

/** `"a {}".format(b)` and `"a %s" % b` as the f-string `"a {b}"`. */
const fString: Rewrite = (code, at) => {
  const isMethod = spell(code, at + 1, 2) === ".format";
  if (!isString(code[at]) || (!isMethod && code[at + 1] !== "%")) return null;
  const open = at + (isMethod ? 3 : 2);
  if (code[open] !== "(" && /^[.([]$/.test(code[open + 1] ?? "")) return null;
  const { parts, end } = code[open] === "(" ? partsOf(code, open + 1) : { parts: [[code[open]]], end: open };
  const fields = parts.map((part) => `{${part.join("")}}`);
  let next = 0;
  const text = (code[at] ?? "").replace(
    isMethod ? /\{(\d*)\}/g : /%s()/g,
    (_, index: string) => fields[index ? Number(index) : next++] ?? "",
  );
  // A field of another form, such as `%.2f`, may round.
  return fields.every((field) => text.includes(field)) ? [end + 1 - at, [text]] : null;
};

/** `dict(a=1)` as `{"a": 1}`, and `set([1])` as `{1}`. */
const literal: Rewrite = (code, at) => {
  const call = code[at - 1] === "." ? "" : spell(code, at, 2);
  if (call === "tuple(" && code[at + 2] === ")") return [1, []];
  if (call !== "dict(" && call !== "set(") return null;
  const { parts, end } = partsOf(code, at + 2);
  if (call === "set(") {
    const isList = code[at + 2] === "[" && end > at + 4 && partsOf(code, at + 3).end === end - 1;
    return isList ? [end + 1 - at, ["{", ...code.slice(at + 3, end - 1), "}"]] : null;
  }
  if (!parts.every((part) => part.length === 0 || part[1] === "=")) return null;
  const entries = parts.flatMap(([key, , ...value]) => (key ? [",", `"${key}"`, ":", ...value] : []));
  return [end + 1 - at, ["{", ...entries.slice(1), "}"]];
};

/** `cast(T, a)` as `a`, and the old names of `OSError`. */
const alias: Rewrite = (code, at) => {
  if (/^(?:IO|Environment)Error$/.test(code[at] ?? "")) return [1, ["OSError"]];
  const head = /^(?:t|typing)\.cast\($/.test(spell(code, at, 4)) ? 4 : spell(code, at, 2) === "cast(" ? 2 : 0;
  if (head === 0 || code[at - 1] === ".") return null;
  const { parts, end } = partsOf(code, at + head);
  return parts.length === 2 && !parts[0]?.includes("Any") ? [end + 1 - at, parts[1] ?? []] : null;
};

const IN_JAVASCRIPT = [untyped, bareKey, shorthand, arrow, template];
const IN_PYTHON = [fString, literal, alias];
