import { quotedRanges } from "../text/markdown";
import { collapseWhitespace, withoutCopies } from "../text/text";
import type { RalphState } from "../types/state";
import type { Tags } from "../types/turn";
import { ownerOf } from "./next-steps";

/** What the agent's final message claims. A tag counts only when the agent says it, not when it talks about it. */
export function readTags(message: string, task: { promise: string | null; prompt: string }): Tags {
  const own = withoutEcho(message.replace(/\r\n?/g, "\n").trim(), task.prompt);
  const promise = task.promise === null ? null : collapseWhitespace(task.promise);
  const promised = promise !== null && assertedTags(own, "promise").includes(promise);
  const blocked = assertedTags(own, "blocked").find((reason) => reason !== "") ?? null;
  const mentioned = (promise !== null && /<promise>/i.test(message)) || /<blocked>/i.test(message);
  return { promised, blocked, passedOver: mentioned && !promised && blocked === null };
}

const ONLY_A_TAG = /^<(promise|blocked)>[^<]*<\/\1>$/i;

/** Leaves out the prompt, and any sentence-long line of it, where the agent repeats them. */
function withoutEcho(message: string, prompt: string): string {
  const task = prompt.replace(/\r\n?/g, "\n").trim();
  if (!/<(promise|blocked)>/i.test(task) || ONLY_A_TAG.test(task)) return message;
  const taskLines = new Set(task.split("\n").map((line) => line.trim()));
  return withoutCopies(message, task)
    .split("\n")
    .filter(
      (line) => !/<(promise|blocked)>./i.test(line) || ONLY_A_TAG.test(line.trim()) || !taskLines.has(line.trim()),
    )
    .join("\n");
}

function assertedTags(text: string, name: string): string[] {
  const contents: string[] = [];
  const quoted = quotedRanges(text);
  let range = 0;
  let open: number | null = null;
  for (const tag of text.matchAll(new RegExp(`</?${name}>`, "gi"))) {
    if (tag[0][1] !== "/") {
      while ((quoted[range]?.end ?? Infinity) <= tag.index) range++;
      open = (quoted[range]?.start ?? Infinity) <= tag.index ? null : tag.index;
    } else if (open !== null) {
      const end = tag.index + tag[0].length;
      const around = {
        before: text.slice(Math.max(0, open - SENTENCE_LENGTH), open),
        after: text.slice(end, end + SENTENCE_LENGTH),
      };
      if (assertsTag(around)) contents.push(collapseWhitespace(text.slice(open + name.length + 2, tag.index)));
      open = null;
    }
  }
  return contents;
}

/** How far from a tag its sentence is read. */
const SENTENCE_LENGTH = 200;

// Whether the sentence around a tag asserts it or only talks about it. Taking a tag wrongly ends a loop unfinished,
// and missing one costs a turn, so a tag that is woven into a sentence is not taken.

const words = (list: string): RegExp => new RegExp(`\\b(?:${list})\\b`, "i");

const SAYING = words(
  "output(?:s|ting)?|emit(?:s|ting)?|print(?:s|ing)?|say(?:s|ing)?|claim(?:ing)?|declar(?:e|ing)|reply|respond|" +
    "promise|tag|marker|signal|(?:end|finish)\\w* (?:\\w+ \\w+ )?with",
);
const DENYING = words(
  "not|never|\\w+n['’]t|cannot|unable|refus\\w+|avoid\\w*|omit\\w*|withh[eo]ld\\w*|hold(?:ing)? off|" +
    "premature|too (?:early|soon)|instead of|rather than",
);
const DEFERRING = words(
  "when|once|if|until|unless|before|later|next|then|eventually|yet|would|should|must|need|want|goal|aim|" +
    "asked|told|says|said|instruct\\w*|supposed|example|format|remaining|todo",
);
/** "so no …", "still working toward …", "I will write …" */
const LEADS_INTO_THE_TAG =
  /\b(?:no|my|previous|earlier|a|an|the|for|to|towards?|of|from|with|without|is|be|skip\w*|will \w+)[\s*_]*$|['’]ll \w+\s*$|(?:→|->)\s*$/i;
const TAKEN_BACK = /^[\s*_.,(:—–-]*(?:just kidding|(?:but )?not (?:just |quite )?yet|only (?:when|once|if|after))\b/i;

const OTHER_TAG = /(?:\b(?:and|then) )?<(promise|blocked)>[^<]*<\/\1>(?: (?:and|then)\b)?/gi;
const SENTENCE_END = /[.!?。！？](?:\s|$)/;
const CLAUSE_END = /[,;:—–]|\s-\s|\bso\b/;

function assertsTag({ before, after }: { before: string; after: string }): boolean {
  return leadAllows(before.replace(OTHER_TAG, "")) && restAllows(after.replace(OTHER_TAG, "").split("\n", 1)[0] ?? "");
}

function leadAllows(before: string): boolean {
  // A line that ends in a colon introduces the next.
  const line =
    before
      .replace(/:[\s*_]*$/, ":")
      .split("\n")
      .at(-1) ?? "";
  if (/^\s*[-*+] \[ \]/.test(line)) return false;
  const sentence = (line.split(SENTENCE_END).at(-1) ?? "").replace(/\bas (?:instructed|asked|told)\b/i, "");
  const clauses = sentence.split(CLAUSE_END);
  const touching = clauses.at(-1) ?? "";
  if ([SAYING, DENYING, DEFERRING, LEADS_INTO_THE_TAG].some((pattern) => pattern.test(touching))) return false;
  const speech = clauses.findLast((clause) => SAYING.test(clause));
  return speech === undefined || !(DENYING.test(speech) || DEFERRING.test(sentence));
}

function restAllows(rest: string): boolean {
  if (TAKEN_BACK.test(rest)) return false;
  const [sentence = ""] = rest.split(/[.!。！]/, 1);
  if (/^[\s*_]*\p{Lu}/u.test(sentence)) return true;
  if (/^[\s*_]*[\p{Ll}?]/u.test(sentence)) return false;
  return !DENYING.test(sentence) && !DEFERRING.test(sentence);
}

/** With no promise to wait for, checks that a user or a program chose decide, so every turn is a claim to be done. */
export function checksDecideAlone(state: RalphState): boolean {
  return ownerOf(state) === "program" || (state.settings.runChecks && state.settings.checks.length > 0);
}
