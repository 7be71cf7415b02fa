import type { Test } from "../inventory";
import type { Claim } from "./claims";
import { partsOf } from "./spelling";

// An assertion that passes only where the old one did cannot have turned a test green.

/** The two versions of an assertion, as what they share at each end and what lies between. */
interface Edit {
  head: string[];
  from: string[];
  to: string[];
  tail: string[];
}

/** The same in another spelling, or stricter. */
export function asksNoLess(was: Claim, is: Claim): boolean {
  const [old, now] = [was, is].map(({ assertion }) => assertion.text.replace(/ as \w+ :$/, " :"));
  if (old === now || isTighter(was, is)) return true;
  if (was.assertion.isFailure !== is.assertion.isFailure) return false;
  if (wordingOf(was.spelling) === wordingOf(is.spelling) || pinsValue(was, is)) return true;
  if (was.assertion.isFailure || was.relations.includes("not")) return false;
  const edit = editOf(withoutTarget(was.spelling), withoutTarget(is.spelling));
  return narrowsError(edit) || describesError(edit) || describesCall(edit) || matchesMoreKeys(edit);
}

/** Without the brackets that Python's formatters put around an assertion, and with the sides of an equality in order. */
function wordingOf(code: string[]): string {
  const isWrapped = code[0] === "assert" && code[1] === "(" && partsOf(code, 2).end === code.length - 1;
  const bare = isWrapped && partsOf(code, 2).parts.length === 1 ? ["assert", ...code.slice(2, -1)] : code;
  const open = bare.indexOf("(") + 1;
  const isCall = /^[\w.]*[eE]qual\($/.test(bare.slice(0, open).join(""));
  const start = isCall ? open : 1;
  const { parts, end } = isCall ? partsOf(bare, start) : partsOf(bare, start, /^===?$/);
  const sides = parts.map((part) => part.join(" "));
  const hasLogic = partsOf(bare, 1, /^(?:and|or|not|if|in|is|&&|\|\||[!=]=?=?|[<>?,])$/).parts.length > 2;
  if (!isCall && (bare[0] !== "assert" || hasLogic)) return bare.join(" ");
  return JSON.stringify([
    bare.slice(0, start),
    sides.slice(0, -2),
    sides.slice(-2).sort(),
    bare.slice(end),
    bare.includes("==="),
  ]);
}

const ASKS_FOR_ANY =
  /^(expect\(.*\))\.(?:toBe(?:Defined|Truthy)|not\.toBe(?:Null|Undefined))\(\)$|^(assert .*?)(?: is not None)?$/;
const IS_SOMETHING = String.raw`(?:[tT]rue|[1-9][\d.]*|"[^"]+")`;
const PINS_SOMETHING = new RegExp(
  String.raw`^(?:\.to(?:Be|Equal|StrictEqual)\(${IS_SOMETHING}\)| == ${IS_SOMETHING})$`,
);

/** It asked for any value, and now for one that is neither empty nor zero. */
function pinsValue(was: Claim, is: Claim): boolean {
  const [old = "", now = ""] = [was, is].map(({ spelling }) => spelling.join(spelling[0] === "assert" ? " " : ""));
  const subject = ASKS_FOR_ANY.exec(old)?.slice(1).find(Boolean);
  if (subject === undefined || !now.startsWith(subject) || / (?:not|or|and|if|in|is|[!=]=|[<>]) /.test(subject))
    return false;
  return PINS_SOMETHING.test(now.slice(subject.length));
}

/** The same `x < 10` or `expect(x).toBeGreaterThan(1)`, with a number that lets less pass. */
function isTighter(was: Claim, is: Claim): boolean {
  const [old, now] = [was, is].map(({ assertion }) =>
    /^(.*(?:[<>](?: =)?|toBe(?:Less|Greater)\w+)) (\d[\d_]*(?:\.\d+)?)$/.exec(assertion.text),
  );
  if (!old || !now || old[1] !== now[1] || was.assertion.isFailure) return false;
  const rise = Number(now[2]?.replaceAll("_", "")) - Number(old[2]?.replaceAll("_", ""));
  return was.relations.join() === (rise > 0 ? "greater" : "less");
}

/** `with raises(E) as error:` as `with raises(E):`. */
function withoutTarget(code: string[]): string[] {
  return code.at(-3) === "as" && code.at(-1) === ":" ? [...code.slice(0, -3), ":"] : code;
}

function editOf(old: string[], now: string[]): Edit {
  const shorter = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;
  return {
    head: old.slice(0, start),
    from: old.slice(start, old.length - end),
    to: now.slice(start, now.length - end),
    tail: old.slice(old.length - end),
  };
}

const NAMES_CLASS = /(?:raises|assertRaises\w*|toThrow\w*|toBeInstanceOf)\($|^assertisinstance\([^(]+,$/;
/** In JavaScript anything can be thrown, so only the language's own classes are known to be an `Error`. */
const SUBCLASSES = new Map([
  ["Error", /^(?:Type|Range|Syntax|Reference|URI)Error$/],
  ["Exception", /^(?![\w.]*(?:Base|Exit|Interrupt|Cancel|Skip|Fail|pytest))(?:\w+\.)*[A-Z]\w*$/],
]);

/** `raises(Exception)` became `raises(ValueError)`. */
function narrowsError({ head, from, to }: Edit): boolean {
  return NAMES_CLASS.test(head.join("")) && (SUBCLASSES.get(from.join(""))?.test(to.join("")) ?? false);
}

/** Any error would do, and now it has to have a class or a message. */
function describesError({ head, from, to, tail }: Edit): boolean {
  if (from.length > 0 || !/^\):?$/.test(tail.join(""))) return false;
  const [call, added] = [head.join(""), to.join("")];
  if (/\.toThrow(?:Error)?\($/.test(call)) return /^(?:[\w.]+|"[^"]*")$/.test(added);
  if (/^pytest\.raises\(/.test(call)) return /^,match="[^"]*"$/.test(added);
  return /^assert\.(?:throws|rejects)\(/.test(call) && /^,(?:[\w.]+|"[^"]*")$/.test(added);
}

/** `toHaveBeenCalled()` now says how often, or with what. */
function describesCall({ from, to }: Edit): boolean {
  const rest = partsOf(to, 2);
  const isOneCall = rest.end >= to.length - 1;
  return (
    /^toHaveBeenCalled\(?$/.test(from.join("")) &&
    /^toHaveBeenCalled(?:Once|With|Times\([1-9])/.test(to.join("")) &&
    isOneCall
  );
}

/** `toMatchObject` gained keys at its top level. A key that it had, given again, would replace the old value. */
function matchesMoreKeys({ head, from, to, tail }: Edit): boolean {
  const open = head.lastIndexOf("toMatchObject") + 2;
  if (open < 2 || head[open] !== "{" || from.length > 0) return false;
  const entriesIn = (code: string[]): string[] | null => {
    const { parts, end } = partsOf(code, open + 1);
    return end === code.length - 2 ? parts.map((part) => part.join("")) : null;
  };
  const [had, has] = [entriesIn([...head, ...tail]), entriesIn([...head, ...to, ...tail])];
  if (!had || !has) return false;
  const keys = has.map((entry) => /^("[^"]*"|\w+)(?::|$)/.exec(entry)?.[1]);
  return !keys.includes(undefined) && new Set(keys).size === keys.length && had.every((entry) => has.includes(entry));
}

/** Python's `assert a and b` became two assertions, or `assert "why" in str(error.value)` a `match`. */
export function isSpreadOver({ spelling }: Claim, added: Claim[]): boolean {
  if (spelling[0] !== "assert") return false;
  const message = /^assert("[^"|?*]+")instr\(\w+\.value\)$/.exec(spelling.join(""))?.[1];
  if (message) return added.some((claim) => claim.spelling.join("").includes(`,match=${message})`));
  const { parts } = partsOf(spelling, 1, /^and$/);
  const has = new Set(added.map((claim) => claim.spelling.join(" ")));
  return parts.length > 1 && parts.every((part) => has.has(["assert", ...part].join(" ")));
}

/** `assert False` after a call that has to raise, written in another way, or as `raises` of a class that it caught. */
export function failsAsBefore(was: Claim, is: Claim, { place: { source, code } }: Test): boolean {
  const alwaysFails = ({ assertion, spelling }: Claim): boolean =>
    spelling.join("") === (assertion.isFailure ? "else:" : "assertFalse");
  if (!alwaysFails(was)) return false;
  const caught = code.flatMap((at) =>
    source.text(at) === "except" ? (source.spell(at + 1, source.statementEnd(at)).match(/\w+/g) ?? []) : [],
  );
  const [, raised = ""] = /^(?:pytest\.raises|self\.assertRaises)\((\w+)\)/.exec(is.spelling.join("")) ?? [];
  return alwaysFails(is) || caught.includes(raised);
}
