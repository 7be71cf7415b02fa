import { homedir } from "node:os";
import { resolve } from "node:path";
import { oneLine } from "../text/text";
import { RalphError } from "../types/ralph-error";
import type { Settings } from "../types/settings";
import type { Option } from "./table";
import { path } from "./values";

/** An option as the user gave it. `text` is null for a switch. */
export interface GivenFlag {
  option: Option;
  text: string | null;
}

const CONTRADICTIONS = [
  ["--check", "--no-checks"],
  ["--only-new-failures", "--no-checks"],
  ["--completion-promise", "--no-promise"],
  ["--agent", "--agent-command"],
];

/** What the flags set. Paths are taken from `cwd`. Refuses a bad value by the flag's name. */
export function settingsFromFlags(flags: GivenFlag[], cwd: string): Partial<Settings> {
  const given = new Set(flags.map(({ option }) => option.flag));
  const clash = CONTRADICTIONS.find((pair) => pair.every((flag) => given.has(flag)));
  if (clash) throw new RalphError("invalid_options", `${clash.join(" and ")} contradict each other. Leave one out.`);
  const settings: Record<string, unknown> = {};
  for (const { option, text } of flags) {
    const value = option.value ? readValue(option, { text: text ?? "", name: option.flag, cwd }) : option.to;
    const earlier = (settings[option.setting] ?? []) as unknown[];
    settings[option.setting] = option.repeatable ? [...earlier, value] : value;
  }
  return Object.assign({}, ...flags.map(({ option }) => option.implies), settings);
}

/** `name` is what the user called the option: its flag, or its key in a config file. */
export function readValue(
  { value: kind }: Option,
  given: { text: string; name: string; cwd: string },
): string | number {
  const value = kind?.read(given.text) ?? null;
  if (value !== null) return kind === path ? resolve(given.cwd, expandPath(given.text)) : value;
  const instead = given.text === "" ? "" : `, not "${oneLine(given.text, 80)}"`;
  throw new RalphError("invalid_options", `${given.name} needs ${kind?.expected}${instead}.`);
}

/** No shell has expanded `~`, and Claude Code's file completion starts a path with `@`. */
function expandPath(text: string): string {
  return text.replace(/^@/, "").replace(/^~(?=$|[\\/])/, () => homedir());
}
