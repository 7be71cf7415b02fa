import type { Claims } from "../types/findings";
import { quotedRanges } from "./quoting";
import { collapseWhitespace } from "./text";

/** What the agent's final message claims. A tag counts only when the agent says it, not when it talks about it. */
export function readClaims(message: string, task: { promise: string | null; prompt: string }): Claims {
  const own = withoutEcho(message.replace(/\r\n?/g, "\n").trim(), task.prompt);
  const promise = task.promise === null ? null : collapseWhitespace(task.promise);
  return {
    promised: promise !== null && assertedTags(own, "promise").includes(promise),
    blocked: assertedTags(own, "blocked").find((reason) => reason !== "") ?? null,
  };
}

const ONLY_A_TAG = /^<(promise|blocked)>[^<]*<\/\1>$/i;

/** Leaves out the prompt, and any sentence-long line of it, where the agent repeats them. */
function withoutEcho(message: string, prompt: string): string {
  const task = prompt.replace(/\r\n?/g, "\n").trim();
  if (!/<(promise|blocked)>/i.test(task) || ONLY_A_TAG.test(task)) return message;
  const taskLines = new Set(task.split("\n").map((line) => line.trim()));
  return message
    .replaceAll(task, "")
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
      const around = { before: text.slice(Math.max(0, open - REACH), open), after: text.slice(end, end + REACH) };
      if (!isHedged(around)) contents.push(collapseWhitespace(text.slice(open + name.length + 2, tag.index)));
      open = null;
    }
  }
  return contents;
}

/** How far from a tag its sentence is read. */
const REACH = 200;
const OTHER_TAG = /<(promise|blocked)>[^<]*<\/\1>/gi;
const HEDGE =
  /\b(not|never|cannot|unable|without|before|until|unless|once|when|if|will|would|should|must|shall|going to|instead of|rather than|premature|too (early|soon)|refuse|avoid|withhold\w*|hold(ing)? off|asked|told|says?|said|instruct\w*|supposed to)\b|n['’]t\b|['’]ll\b/i;
const SAYING =
  /\b(output|print|say|emit|write|give|send|claim|declare|reply|respond|use|include|make|end|finish|promise|tag|signal)(ting|ing|s)?\b/i;
const HEDGE_AFTER =
  /^[\s*_,(:—–-]*(just |quite |only |right |not |but not |as of )?(yet\b|when\b|once\b|if\b|until\b|unless\b|after\b|later\b|as soon as\b|would\b|cannot\b|can['’]t\b|is not\b|isn['’]t\b|is (false|premature|untrue)\b|(will|must|should|does) ?n)/i;
/** "Everything passes, so I will now output: …" announces the tag. */
const ANNOUNCING = /(\bwill|['’]ll) now\b|\bnow I( will|['’]ll)\b/gi;

/** True for "I can't output … yet" and "… once the tests pass"; false for "No test fails, so: …". */
function isHedged({ before, after }: { before: string; after: string }): boolean {
  if (HEDGE_AFTER.test(after.split("\n", 1)[0] ?? "")) return true;
  // A line that ends in a colon introduces the next.
  const joined = before
    .replace(OTHER_TAG, "…")
    .replace(/:[\s*_]*$/, ":")
    .replace(ANNOUNCING, "");
  const clauses = (joined.split(/[.!?]\s|\n/).at(-1) ?? "").split(/[,;:—–]|\s-\s|\bso\b/);
  if (HEDGE.test(clauses.at(-1) ?? "")) return true;
  const conditional = /^\W*(once|when|if|until|unless|after)\b/i.test(clauses[0] ?? "");
  const lead = clauses.findLast((clause) => /\w/.test(clause)) ?? "";
  return SAYING.test(lead) && (conditional || HEDGE.test(lead));
}
