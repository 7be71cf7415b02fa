import type { Check } from "../types/checks";
import { type Folder, openFolder } from "./folder";
import { MAKEFILE_NAMES, parseMakefile, reachedTargets, recipeOf } from "./makefile";
import { parseManifest, reachedScripts, scriptsOf } from "./package-scripts";

export type ReadFile = Folder["read"];

/** The command, and every package script and Make recipe that it leads to. */
export function reachedLines(command: string, read: ReadFile): string[] {
  const scripts = scriptsOf(parseManifest(read("package.json")));
  const makefile = parseMakefile(readMakefile(read) ?? "");
  const lines = new Set([command]);
  // Scripts may call Make, and Make may call scripts. Nobody goes back and forth more often than this.
  for (let round = 0; round < 3; round++) {
    for (const name of reachedScripts([...lines], scripts)) lines.add(scripts.get(name) ?? "");
    for (const target of reachedTargets([...lines], makefile)) {
      for (const line of recipeOf(target, makefile)) lines.add(line);
    }
  }
  return [...lines];
}

export function readMakefile(read: ReadFile): string | null {
  return MAKEFILE_NAMES.map(read).find((text) => text !== null) ?? null;
}

/** The checks and the commands behind them. With these, the guard also covers a file that only a script names. */
export function withReachedCommands(root: string, checks: Check[]): Check[] {
  const { read } = openFolder(root);
  return checks.flatMap(({ kind, command }) => reachedLines(command, read).map((line) => ({ kind, command: line })));
}
