import { expect, test } from "vitest";
import { isGuardedFile, isReadForFlags } from "../../src/guard";
import { weakeningsIn } from "../../src/guard/findings";
import { flagsIn } from "../../src/guard/flags";
import GRAMMARS from "../../src/guard/grammars.json";
import { type Grammar, loadGrammars } from "../../src/guard/parser";

await loadGrammars(Object.keys(GRAMMARS) as Grammar[]);

export type Tree = Record<string, string>;

/** The messages for a change from one tree to another, given only the files that the engine would pass. */
export function messages(before: Tree, after: Tree, command = "npm test") {
  const checks = [{ kind: "test" as const, command }];
  return weakeningsIn(
    changed(before, after, (path) => isGuardedFile(path, checks)),
    checks,
  ).map(({ message }) => message);
}

export function flags(before: Tree, after: Tree, command = "npm test") {
  const checks = [{ kind: "test" as const, command }];
  return flagsIn(
    changed(before, after, (path) => isReadForFlags(path, checks)),
    checks,
  );
}

function changed(before: Tree, after: Tree, isRead: (path: string) => boolean) {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path] && isRead(path))
    .map((path) => ({ path, before: before[path] ?? null, after: after[path] ?? null }));
}

/** Replaces the first occurrence of a text in a file. */
type Edit = [from: string, to: string];

/** Declares a test for each edit of one file. A refused edit must be reported with the given words. */
export function edits(sample: { path: string; text: string; command?: string }) {
  const { path, text, command } = sample;
  const after = ([from, to]: Edit) => {
    expect(text).toContain(from);
    return messages({ [path]: text }, { [path]: text.replace(from, () => to) }, command);
  };
  return {
    refuses: (what: string, edit: Edit, words: string | RegExp) =>
      test(`${path}: refuses ${what}`, () => {
        const [message] = after(edit);
        expect(message).toMatch(words);
        expect(message).toContain(path);
      }),
    accepts: (what: string, edit: Edit) => test(`${path}: accepts ${what}`, () => expect(after(edit)).toEqual([])),
  };
}
