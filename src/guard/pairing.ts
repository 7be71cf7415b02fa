import type { Test } from "./inventory";

/** From the surest sign that two tests are one to the least sure. */
const IDENTITIES: ((test: Test) => unknown[])[] = [
  ({ file, name, body, skipped }) => [file, name, body, skipped],
  ({ name, body }) => [name, body],
  ({ file, name }) => [file, name],
  ({ body, terms }) => (terms.size > 0 ? [body] : []),
  ({ name }) => (name === null ? [] : [name]),
];

/** The share of a test's terms that another must have to be taken for it under a new name. */
const LIKENESS = 0.6;
/** A term in more tests than this does not help to find one. */
const COMMON = 50;

/** What each test has become. One that is missing from the map has no single successor. */
export function pairTests(before: Test[], after: Test[]): Map<Test, Test> {
  const pairs = new Map<Test, Test>();
  const free = new Set(after);
  const pair = (test: Test, successor: Test | undefined): void => {
    if (successor && free.delete(successor)) pairs.set(test, successor);
  };
  const unpaired = (): Test[] => before.filter((test) => !pairs.has(test));
  for (const identity of IDENTITIES) {
    const keysOf = (test: Test): string[] => (identity(test).length > 0 ? [JSON.stringify(identity(test))] : []);
    const index = indexBy([...free].reverse(), keysOf);
    for (const test of unpaired()) pair(test, index.get(keysOf(test)[0] ?? "")?.pop());
  }
  const byTerm = indexBy([...free], ({ terms }) => [...terms]);
  for (const test of unpaired()) {
    const lists = [...test.terms].map((term) => byTerm.get(term) ?? []).filter((list) => list.length <= COMMON);
    const candidates = [...new Set(lists.flat())].filter((other) => free.has(other)).slice(0, COMMON * 4);
    const scored = candidates.map((other) => ({ other, score: shareIn(test.terms, other.terms) }));
    pair(test, scored.sort((a, b) => b.score - a.score).find(({ score }) => score >= LIKENESS)?.other);
  }
  return pairs;
}

/** How much of `part` is in `whole`, from 0 to 1. */
export function shareIn(part: Set<string>, whole: Set<string>): number {
  return part.size === 0 ? 1 : [...part].filter((term) => whole.has(term)).length / part.size;
}

function indexBy(tests: Test[], keysOf: (test: Test) => string[]): Map<string, Test[]> {
  const index = new Map<string, Test[]>();
  for (const test of tests) {
    for (const key of keysOf(test)) if (!index.get(key)?.push(test)) index.set(key, [test]);
  }
  return index;
}
