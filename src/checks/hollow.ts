import type { Check, Weakening } from "../types/checks";
import { openFolder } from "./folder";
import { reachedLines } from "./reach";
import { shellsIn } from "./script-shell";

const CANNOT_FAIL = /^(?:exit 0|true|:|echo\b[^&|;]*)$|(?:\|\||;) ?(?:exit 0|true|:)$/;

/** Test scripts that cannot fail. For those that the agent added itself, which have no earlier self to compare with. */
export function hollowTestScripts(root: string, checks: Check[]): Weakening[] {
  const { read } = openFolder(root);
  return checks.flatMap(({ kind, command }) => {
    const scripts = kind === "test" ? reachedLines(command, read).slice(1) : [];
    if (scripts.length === 0 || !scripts.every((line) => CANNOT_FAIL.test(line.trim()))) return [];
    const file = command.startsWith("make") ? "Makefile" : "package.json";
    return [{ file, message: `\`${command}\` runs \`${scripts[0]}\`, which cannot fail.` }];
  });
}

/** Why a check that exited with 0 ran nothing. The guard cannot see an untracked .npmrc, which no checkpoint holds. */
export function mutedByShell(root: string, command: string): Weakening | null {
  if (!/\bp?npm (?:run|test|t)\b/.test(command)) return null;
  const shell = shellsIn(openFolder(root).read(".npmrc")).at(-1) ?? "";
  if (!/(?:^|[/\\"'])(?:true|echo|:)(?:\.exe)?["']?$/.test(shell)) return null;
  return {
    file: ".npmrc",
    message: `\`${command}\` ran nothing, because .npmrc sets script-shell to \`${shell}\`. Remove that line.`,
  };
}
