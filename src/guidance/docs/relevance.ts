import { codesIn, termsOf } from "./terms";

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
