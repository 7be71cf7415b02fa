import { quotedRanges } from "../text/markdown";
import { RalphError } from "../types/ralph-error";
import type { GivenFlag } from "./flags";
import { CLOSERS, type Found, optionAt, QUOTE_HINT } from "./option-words";
import type { Option } from "./table";

// A slash command's arguments are prose with options at either end, not a shell line: an apostrophe opens no quote,
// and a dash in the middle belongs to the task.

export interface SlashArguments {
  prompt: string;
  flags: GivenFlag[];
  help: boolean;
  /** For the user. */
  notices: string[];
}

const DASHED_WORD = /(?<=^|\s)(?:--|[—–−]-?|-)[a-z]/gi;
/** Trailing options are looked for in this much of the end. */
const TAIL = 32_000;

/** Splits what was typed into the task and its options. Refuses a slip by name. */
export function parseSlashArguments(typed: string, accepted: readonly Option[]): SlashArguments {
  const text = typed.trim();
  const found: Found[] = [];
  let start = 0;
  for (let next = optionAt(text, 0, accepted); next; next = optionAt(text, start, accepted)) {
    found.push(next);
    start = next.end;
    if ("problem" in next) break;
  }
  const rest = text.slice(start);
  const tail = trailingOptions(rest, accepted);
  const body = textBefore(rest, tail.start);
  const flags: GivenFlag[] = [];
  for (const option of [...found, ...tail.found]) {
    if ("help" in option) return { prompt: "", flags: [], help: true, notices: [] };
    if ("problem" in option) throw new RalphError("invalid_options", option.problem);
    flags.push(option.flag);
  }
  if (isEnclosed(body)) return { prompt: body.slice(1, -1), flags, help: false, notices: [] };
  return { prompt: body, flags, help: false, notices: optionsInProse(body, accepted) };
}

/** The longest run of options that reaches the end of the text, and does not start inside a quoted task. */
function trailingOptions(text: string, accepted: readonly Option[]): { start: number; found: Found[] } {
  const runs = new Map<number, Found>();
  const places = [...text.matchAll(DASHED_WORD)]
    .map(({ index }) => index)
    .filter((index) => index > text.length - TAIL);
  for (const place of places.toReversed()) {
    const option = optionAt(text, place, accepted);
    if (option && (option.end === text.length || runs.has(option.end))) runs.set(place, option);
  }
  const starts = [...runs.keys(), text.length].sort((a, b) => a - b);
  const afterQuote = starts.slice(-200).find((start) => isEnclosed(textBefore(text, start)));
  const start = afterQuote ?? starts[0] ?? text.length;
  const found: Found[] = [];
  for (let option = runs.get(start); option; option = runs.get(option.end)) found.push(option);
  return { start, found };
}

/** Without the space, or the shell's line continuation, that leads to an option at `end`. */
function textBefore(text: string, end: number): string {
  const before = text.slice(0, end).trimEnd();
  return before.endsWith("\\") && /^\r?\n/.test(text.slice(before.length)) ? before.slice(0, -1).trimEnd() : before;
}

/** True for `"fix the "parser" now"` and `'it's broken'`; false for `"a" and "b"`. */
function isEnclosed(text: string): boolean {
  const closers = CLOSERS[text.charAt(0)];
  if (!closers || text.length < 2 || !closers.includes(text.slice(-1))) return false;
  const firstInner = new RegExp(`(?<!\\\\)[${text.charAt(0)}${closers}](?!(?<=\\w['’])\\w)`).exec(text.slice(1, -1));
  return firstInner === null || /[\s(=[]/.test(text.charAt(firstInner.index));
}

/** An option in the middle is the task's. One that reads like a setting and not like prose is refused. */
function optionsInProse(prompt: string, accepted: readonly Option[]): string[] {
  const tail = prompt.slice(-TAIL);
  const quoted = quotedRanges(tail);
  const kept = new Set<string>();
  for (const { index } of tail.matchAll(DASHED_WORD)) {
    const found = optionAt(tail, index, accepted);
    if (!found || "help" in found || quoted.some(({ start, end }) => start <= index && index < end)) continue;
    if ("problem" in found && found.lacksQuotes) throw new RalphError("invalid_options", found.problem);
    if ("problem" in found) continue;
    const { option, text } = found.flag;
    const isProse = text === null || /^[a-z]+$/.test(text) || (option.flag === "--check" && !text.includes(" "));
    if (!isProse && option.value?.read(text) !== null) {
      const advice = "Put options before or after the task, with quotes around a value that has spaces.";
      throw new RalphError(
        "invalid_options",
        `${option.flag} stands in the middle of the task. ${advice} ${QUOTE_HINT}`,
      );
    }
    kept.add(option.flag);
  }
  return kept.size > 0
    ? [`Kept as part of the task, since options go before or after it: ${[...kept].join(", ")}.`]
    : [];
}
