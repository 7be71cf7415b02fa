import { choosesShell, replacedShell } from "../checks/script-shell";
import { reachedLines } from "../checks/scripts";
import type { Check, FileVersions, Weakening } from "../types/errors";
import { weakenedTests } from "./compare";
import { isTypeConfig, loosenedTypes, newExclusions } from "./config";
import { Guard } from "./files";
import { unlinkedTestModules } from "./languages/rust";
import { changedScripts } from "./scripts";

/** Whether a change to this file could weaken the checks. The path is relative, with forward slashes. */
export function isGuardedFile(path: string, checks: Check[]): boolean {
  return new Guard(checks.map(({ command }) => command)).covers(path);
}

/** How the tests, or the scripts and settings that run them, prove less than they did. */
export function findWeakenings(files: FileVersions[], checks: Check[]): Weakening[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const lines = (["before", "after"] as const).flatMap((side) =>
    checks.flatMap(({ command }) => reachedLines(command, (name) => byPath.get(name)?.[side] ?? null)),
  );
  const guard = new Guard([...new Set(lines)]);
  const addedFiles = files.filter(({ before }) => before === null).map(({ path }) => path);
  const guarded = files.filter(({ path }) => guard.covers(path));
  const inScripts = guarded.flatMap((file) => {
    const messages = [
      ...changedScripts(file, guard),
      ...newExclusions(file, addedFiles),
      ...(isTypeConfig(file.path, guard.commands) ? loosenedTypes(file, addedFiles) : []),
      ...(choosesShell(file.path, guard.commands) ? replacedShell(file) : []),
    ];
    return messages.map((message) => ({ file: file.path, message }));
  });
  const inTests = [...weakenedTests(files, guard), ...unlinkedTestModules(guarded)];
  // A script that is also a test is named once, with the more telling reason.
  const named = new Set(inTests.map(({ file }) => file));
  return [...inTests, ...inScripts.filter(({ file }) => !named.has(file))];
}
