import { setImmediate as nextTick } from "node:timers/promises";
import type MiniSearch from "minisearch";
import { readUserFile } from "../../system/files";
import { LIMITS } from "../../text/units";
import { messageOf } from "../../types/ralph-error";
import type { Finding, Notify } from "../log";
import { withinTimeLimit } from "../time-limit";
import { type DocFile, type DocsScope, listDocs } from "./files";
import { type Passage, splitPassages } from "./passages";

const PASSAGES_SHOWN = 3;

interface Search extends DocsScope {
  queries: Query[];
  notify: Notify;
  signal?: AbortSignal;
}

type Entry = Passage & { id: number; file: string };

interface Library {
  index: MiniSearch<Entry>;
  entries: Entry[];
}

/** For each query, the best few passages of the docs, or null when none is relevant. */
export async function searchDocs(search: Search): Promise<(Finding | null)[]> {
  const { files, problems } = listDocs(search);
  for (const problem of problems) search.notify("docs", problem.message);
  const { queries } = search;
  const wanted = new Set(queries.flatMap((query) => query.terms));
  if (files.length === 0 || wanted.size === 0) return queries.map(() => null);
  const library = await withinTimeLimit(search, (signal) => readLibrary(files, wanted, { ...search, signal }));
  return queries.map((query) => bestPassages(library, query));
}

/** The index serves one search, so it holds only the terms that are `wanted`. */
async function readLibrary(files: DocFile[], wanted: Set<string>, search: Search): Promise<Library> {
  const { default: Index } = await import("minisearch");
  const known = new Map<string, string[]>();
  const index = new Index<Entry>({
    fields: ["heading", "text"],
    tokenize: (text) => termsOf(text, known),
    processTerm: (term) => (wanted.has(term) ? term : null),
    searchOptions: { boost: { heading: 2 }, tokenize: (terms) => terms.split(" ") },
  });
  const entries: Entry[] = [];
  for (const file of files) {
    for (const passage of passagesOf(file, search)) {
      const entry = { ...passage, id: entries.length, file: file.name };
      index.add(entry);
      // Lets the time-out be heard. What has been read by then is still searched.
      if (entries.push(entry) % 200 > 0) continue;
      await nextTick();
      if (search.signal?.aborted) return { index, entries };
    }
  }
  return { index, entries };
}

function passagesOf({ path }: DocFile, { settings, notify }: Search): Passage[] {
  try {
    return splitPassages(readUserFile(path, { what: "docs file", maxBytes: LIMITS.docsBytes }));
  } catch (error) {
    if (settings.docs.length > 0) notify("docs-file", messageOf(error));
    return [];
  }
}

function bestPassages({ index, entries }: Library, query: Query): Finding | null {
  const matches = index.search(query.terms.join(" ")).map(({ id, terms, match }) => ({
    ...(entries[id] as Entry),
    terms,
    inHeading: terms.filter((term) => match[term]?.includes("heading")),
  }));
  const best = relevantAmong(matches, { query, passageCount: entries.length }).slice(0, PASSAGES_SHOWN);
  if (best.length === 0) return null;
  const sources = [...new Set(best.map(sourceOf))];
  const texts = best.map((entry) => (sources.length > 1 ? `[${sourceOf(entry)}]\n${entry.text}` : entry.text));
  return { source: sources.join("; "), text: texts.join("\n\n") };
}

function sourceOf({ file, heading }: Entry): string {
  return heading ? `${file} > ${heading}` : file;
}

export interface Query {
  terms: string[];
  codes: string[];
  /** A lone word is a topic when the user typed it, and chance when it is all that an error has. */
  origin: "user" | "error";
}

/** The start of an error says what it is about. The rest is detail that no manual repeats. */
const MOST_TERMS = 20;
const STACK_FRAME = /^\s{0,16}(?:at \S|File "|❯ )/;

export function queryFor(text: string, origin: Query["origin"]): Query {
  const prose = text
    .split("\n")
    .filter((line) => !STACK_FRAME.test(line))
    .join(" ")
    .split(/\s+/)
    // The folders on the way to a file say nothing about the error.
    .map((word) => (/[\\/].*[\\/]/.test(word.slice(0, 200)) ? (word.split(/[\\/]/).at(-1) ?? "") : word))
    .join(" ");
  const codes = codesIn(prose).slice(0, MOST_TERMS);
  return { terms: [...new Set([...[...new Set(termsOf(prose))].slice(0, MOST_TERMS), ...codes])], codes, origin };
}

/** A passage that the search found. */
interface Match {
  /** The query's terms that it holds. */
  terms: string[];
  inHeading: string[];
}

/**
 * The relevance floor. A score only ranks, since the best of several unrelated passages still has the top score.
 * A passage must name the error's code, or share enough of its words. Words that fill these docs count for little.
 */
export function relevantAmong<T extends Match>(
  matches: T[],
  { query, passageCount }: { query: Query; passageCount: number },
): T[] {
  const counts = new Map<string, number>();
  for (const term of matches.flatMap((match) => match.terms)) counts.set(term, (counts.get(term) ?? 0) + 1);
  const isCommon = (term: string): boolean => (counts.get(term) ?? 0) > Math.max(3, passageCount * 0.1);
  const weigh = (terms: string[]): number => terms.reduce((sum, term) => sum + (isCommon(term) ? 0.5 : 1), 0);
  const whole = weigh(query.terms);
  const needed = Math.min(whole, Math.max(2, 1 + whole * 0.35));
  return matches.filter(({ terms, inHeading }) => {
    if (query.codes.some((code) => inHeading.includes(code) || (terms.includes(code) && !isCommon(code)))) return true;
    if (terms.length < 2) return query.origin === "user" && query.terms.length === 1;
    return weigh(terms) + weigh(inHeading) / 2 >= needed;
  });
}

const words = (list: string): string[] => list.trim().split(/\s+/);

const ENGLISH = words(`
  a about after again all also am an and any are as at be because been before being both but by can cannot could did
  didn do does doesn don each either for from get gets got had has have here how i if in instead into is isn it its
  just like may me more most must my no none nor not now of off on once one only or other our out over per same see
  should so some still such than that the their them then there these they this those to too two under until up us use
  used uses using very via want was way we were what when where whether which while who why will with without would yet
  you your first second last next new take make give keep`);

/** What tools say about any error, and so about none in particular. */
const BOILERPLATE = words(`
  actual assert assertion assertionerror assignable called code command deep deeply defined equal equality equals err
  err_assertion error exception exist exit exited expect expected fail failed failing failure false fatal file find
  found function invalid js jsx line missing mjs name never node node_modules npm null number object ok panicked
  properties property py rangeerror read reading received referenceerror return run spec src strict strictly string
  syntaxerror test thread threw throw thrown tobe toequal tostrictequal traceback true ts tsx type typeerror uncaught
  undefined unexpected unknown value valueerror warning`);

const IGNORED = new Set([...ENGLISH, ...BOILERPLATE].map(stem));

/** Enough for `retries`, `retried` and `retrying` to meet `retry`. */
function stem(word: string): string {
  if (word.length < 4 || /[^a-z]/.test(word)) return word;
  const base = word.replace(/ie[sd]$/, "y").replace(/(?<![su])s$/, "");
  return base.replace(/(?<=...)(?:ing|ed|e)$/, "").replace(/(?<=..)(.)\1$/, "$1");
}

/** Scripts without spaces are read in pairs of characters. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu;
const WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const WORDS_REMEMBERED = 100_000;

/** The words that say what a text is about. `known` saves working out the same word again, over many texts. */
export function termsOf(text: string, known = new Map<string, string[]>()): string[] {
  const spaced = text.normalize("NFC").replace(UNSPACED, (run) => ` ${pairsOf(run).join(" ")} `);
  const terms: string[] = [];
  for (const word of spaced.match(WORD) ?? []) {
    let found = known.get(word);
    if (!found) {
      found = termsOfWord(word);
      if (known.size < WORDS_REMEMBERED) known.set(word, found);
    }
    for (const term of found) terms.push(term);
  }
  return terms;
}

/** `parseConfig` gives itself, `parse` and `config`. */
function termsOfWord(word: string): string[] {
  if (word.length > 64 || IGNORED.has(stem(word.toLowerCase()))) return [];
  const parts = word.split(/_+|(?<=\p{Ll})(?=\p{Lu})/u);
  const terms = (parts.length > 1 ? [word, ...parts] : parts).map((part) => stem(part.toLowerCase()));
  // Short numbers are mostly lines and counts; three digits may be a status.
  return terms.filter((term) => term.length > 1 && !/^\d\d$/.test(term) && !IGNORED.has(term));
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** The terms that name one thing exactly: `TS2304`, `E0382`, `ERR_REQUIRE_ESM`, `DATABASE_URL`. */
export function codesIn(text: string): string[] {
  const codes = (text.match(WORD) ?? []).filter((word) =>
    /^[A-Z]{1,8}(?:\d{4,8}|[A-Z\d]{0,30}_[A-Z\d_]{2,50})$/.test(word),
  );
  return codes.map((code) => code.toLowerCase()).filter((code) => !IGNORED.has(code));
}
