import type { Check, FileVersions, Weakening } from "../types/errors";
import type { Flag } from "../types/flags";
import { Guard, guardFor } from "./files";
import { weakeningsIn } from "./findings";
import { flagsIn, mayRaiseFlag } from "./flags";
import { takeInventory } from "./inventory";
import { languageOf, loadLanguages } from "./languages";

// Paths are relative, with forward slashes. `checks` are as `withCalledCommands` gives them.

/** Whether `findWeakenings` needs this file. */
export function isGuardedFile(path: string, checks: Check[]): boolean {
  return new Guard(checks.map(({ command }) => command)).covers(path);
}

/** Whether `findFlags` needs this file. True for every guarded file, so one reading serves both. */
export function isReadForFlags(path: string, checks: Check[]): boolean {
  return mayRaiseFlag(path) || isGuardedFile(path, checks);
}

/** What is refused: how the tests, or the scripts and settings that run them, certainly prove less than they did. */
export async function findWeakenings(files: FileVersions[], checks: Check[]): Promise<Weakening[]> {
  const guard = guardFor(files, checks);
  await loadLanguages(files, (path) => guard.languageOf(path));
  return weakeningsIn(files, checks);
}

/** What a reader should look at in the whole change. */
export async function findFlags(files: FileVersions[], checks: Check[]): Promise<Flag[]> {
  const guard = guardFor(files, checks);
  await loadLanguages(files, (path) => languageOf(path) ?? guard.languageOf(path));
  return flagsIn(files, checks);
}

/** The tests that a source file defines and does not skip, each by its own title, without those of its groups. */
export async function testNamesIn(path: string, text: string): Promise<string[]> {
  const language = languageOf(path);
  if (!language) return [];
  await loadLanguages([{ path }], languageOf);
  return takeInventory(path, text, language).tests.flatMap(({ name, skipped }) => (name && !skipped ? [name] : []));
}
