import { posix } from "node:path";
import { baseName } from "../text/shell";
import { oneLine } from "../text/text";
import type { FileVersions } from "../types/checks";
import { contentOf } from "./language";
import { javascript } from "./languages/javascript";
import { NEVER_TESTS } from "./runner-config";
import { Source } from "./source";

const TOOLING = /test|spec|e2e|cypress|playwright|mocks|\.config\./;

/** Whether a type check among these commands reads this file. */
export function isTypeConfig(path: string, commands: string): boolean {
  if (!/^tsconfig(?:\.[\w-]+)?\.json$/.test(baseName(path))) return false;
  if (!/\b(?:tsc|tsgo|type-?check|check[-:]types)\b/.test(commands)) return false;
  if (/\btsc (?:-b|--build)\b/.test(commands) || commands.includes(path)) return true;
  const folder = posix.dirname(path);
  return /^tsconfig(?:\.base)?\.json$/.test(baseName(path)) && (folder === "." || commands.includes(folder));
}

/** A sentence for each way in which a tsconfig now checks less. `addedFiles` are new since the start. */
export function loosenedTypes({ path, before, after }: FileVersions, addedFiles: string[]): string[] {
  const [old, now] = [settingsOf(before), settingsOf(after)];
  const isOn = (values: string[]): boolean => values.includes("true");
  const switches = [
    ...(isOn(now("noCheck")) && !isOn(old("noCheck")) ? ["noCheck: true"] : []),
    ...["strict", "checkJs"]
      .filter((key) => isOn(old(key)) && now(key).includes("false"))
      .map((key) => `${key}: false`),
  ];
  const roots = old("include").map(rootOf);
  const known = new Set([...old("exclude"), ...now("outDir")].map(plain));
  const addsTooling = addedFiles.some((file) => TOOLING.test(file));
  const wasChecked = (pattern: string): boolean =>
    roots.length === 0 || rootOf(pattern) === "" || roots.includes("") || roots.includes(rootOf(pattern));
  const excluded = (before === null ? [] : now("exclude"))
    .filter((pattern) => !known.has(plain(pattern)) && !NEVER_TESTS.test(pattern) && wasChecked(pattern))
    // Tests that the work itself added are kept out of the build in this way.
    .filter((pattern) => !(addsTooling && TOOLING.test(pattern)));
  return [
    ...switches.map((setting) => `${path} now checks less, with \`${setting}\`.`),
    ...excluded.map((pattern) => `${path} now leaves \`${oneLine(pattern, 200)}\` out of the type check.`),
  ];
}

/** The values of a key, at any depth. A tsconfig may hold comments, so it is not parsed as JSON. */
function settingsOf(text: string | null): (key: string) => string[] {
  const source = new Source(text ?? "", javascript.syntax);
  return (key) => {
    const at = source.tokens.findIndex(({ text }, index) => text === `"${key}"` && source.text(index + 1) === ":");
    const value = at < 0 ? [] : source.tokens.slice(at + 2, source.partner(at + 2) + 1);
    return value.filter(({ kind }) => kind !== "mark").map(({ text }) => contentOf(text));
  };
}

function plain(pattern: string): string {
  return pattern.replace(/^\.\/|\/(?:\*\*(?:\/\*)?)?$/g, "");
}

/** The folder that a pattern starts with; empty if it may match in any. */
function rootOf(pattern: string): string {
  const [first = ""] = plain(pattern).split("/");
  return first === "." || first.includes("*") ? "" : first;
}
