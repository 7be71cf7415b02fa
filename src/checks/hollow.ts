import type { Check, Weakening } from "../types/checks";
import { openFolder } from "./folder";
import { reachedLines } from "./reach";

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
