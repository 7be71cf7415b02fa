import type { GivenFlag } from "./flags";
import { nearestName } from "./nearest";
import { OPTIONS, type Option, optionsIn } from "./table";
import { command } from "./values";

/** An option at some place in the text. `end` is after its value and the space behind it. */
export type Found = { end: number } & ({ flag: GivenFlag } | { help: true } | { problem: string; lacksQuotes?: true });

export const CLOSERS: Record<string, string> = {
  '"': '"”',
  "'": "'’",
  "“": '”"',
  "”": "”",
  "‘": "’'",
  "„": "“”",
  "«": "»",
};
/** Editors turn `--` into a long dash, and a line pasted from a shell may end in a backslash. */
const OPTION_WORD = /(--|[—–−]-?|-)([a-z][\w-]{0,40})(?:(=)|(?:\s|\\\r?\n)+|$)/iy;
const LONGEST_VALUE = 8000;
export const QUOTE_HINT = "If it is part of the task, put the task in quotes.";
/** Each needs arguments, so alone it is the first word of a command that lacks its quotes. */
const LAUNCHER = /^(npm|npx|pnpm|yarn|bun|deno|node|cargo|go|python3?|uv|poetry|bundle|mvn|sh|bash)$/;

/** What follows another tool's flag in a sentence, as in "get black --check passing". */
const PREDICATE = /^(pass(es|ing)?|clean|green|happy|work(s|ing)?|succeeds?|again)\.?$/;
/** What other tools call our options. */
const OTHER_NAMES: Record<string, string> = {
  "--max-turns": "--max-iterations",
  "--iterations": "--max-iterations",
  "--promise": "--completion-promise",
};

/** Null when what stands at `index` is prose. */
export function optionAt(text: string, index: number, accepted: readonly Option[]): Found | null {
  OPTION_WORD.lastIndex = index;
  const [whole, dashes, word, equals] = OPTION_WORD.exec(text) ?? [];
  if (whole === undefined) return null;
  const typed = `${dashes}${word}`;
  const flag = dashes === "-" ? typed : `--${word}`;
  const afterWord = index + whole.length;
  if (flag === "--help" || (flag === "-h" && index === 0 && afterWord === text.length))
    return { help: true, end: afterWord };

  const known = [...accepted, ...optionsIn("loop", "run")];
  const names = known.map((option) => option.flag);
  const meant = names.includes(flag) ? flag : (OTHER_NAMES[flag] ?? nearestName(flag, names));
  const option = known.find((candidate) => candidate.flag === meant);
  if (!option) return null;
  const value =
    option.value || equals ? valueAt(text, afterWord, equals !== undefined) : { text: null, end: afterWord };
  if (value === null || (option.value === command && PREDICATE.test(value.text ?? ""))) return null;
  const { end } = value;
  if (meant !== flag) {
    // `cargo test --doc` and `find . -check` are prose, although they are close to options of ours.
    const likelyProse =
      meant !== null && meant.length < 10 && (dashes !== "--" || value.text === "" || !accepted.includes(option));
    return likelyProse ? null : { end, problem: `There is no option ${typed}. Did you mean ${meant}? ${QUOTE_HINT}` };
  }
  if (!accepted.includes(option)) return { end, problem: `${flag} ${whyNot(option)}. ${QUOTE_HINT}` };
  if ("unclosed" in value) return { end, problem: `The value of ${flag} opens a quote and does not close it.` };
  if (!option.value && equals) return { end, problem: `${flag} takes no value.` };
  if (value.text === "") return { end, problem: `${flag} needs ${option.value?.expected}. ${QUOTE_HINT}` };
  if (option.value === command && LAUNCHER.test(value.text ?? "")) {
    return {
      end,
      lacksQuotes: true,
      problem: `${flag} needs the whole command in quotes, as in ${flag} "${value.text} …".`,
    };
  }
  return { end, flag: { option, text: value.text } };
}

function whyNot(option: Option): string {
  return option.scope === "loop"
    ? "cannot be given to this command"
    : 'is an option of "ralph run", not of the slash commands';
}

/** Null when the word is the end of a quotation in the task, as in: run "prettier --check src". */
function valueAt(
  text: string,
  start: number,
  attached: boolean,
): { text: string; end: number; unclosed?: true } | null {
  const window = text.slice(start, start + LONGEST_VALUE);
  const after = (length: number): number =>
    start + length + (/^(?:\s|\\\r?\n)*/.exec(window.slice(length))?.[0].length ?? 0);
  const closers = CLOSERS[window.charAt(0)];
  if (closers) {
    const closer = new RegExp(`(?<!\\\\)[${closers}](?=\\s|$)`).exec(window.slice(1));
    if (!closer) return { text: window, end: start + window.length, unclosed: true };
    const inner = window.slice(1, closer.index + 1);
    return { text: window.startsWith('"') ? inner.replaceAll('\\"', '"') : inner, end: after(closer.index + 2) };
  }
  const word = /^\S*/.exec(window)?.[0] ?? "";
  if (!attached && OPTIONS.some(({ flag }) => word.split("=", 1)[0] === flag)) return { text: "", end: start };
  return /["'`”’][.,;:!?)]?$/.test(word) ? null : { text: word, end: after(word.length) };
}
