import type { Command } from "commander";
import { type GivenFlag, settingsFromFlags } from "../options/flags";
import { type Option, usageOf } from "../options/table";
import type { Settings } from "../types/settings";

/** Adds options from the table. The function that it returns gives, after parsing, what the user set with them. */
export function addTableOptions(command: Command, options: Option[]): () => Partial<Settings> {
  const given: GivenFlag[] = [];
  for (const option of options) {
    command.option(
      usageOf({ ...option, value: option.value && { ...option.value, placeholder: `<${option.value.placeholder}>` } }),
      option.help,
    );
    command.on(`option:${option.flag.slice(2)}`, (text?: string) => given.push({ option, text: text ?? null }));
  }
  return () => settingsFromFlags(given, process.cwd());
}

/** Commander runs together a command's own words and those after `--`, which are the agent's. */
export function splitAgentArgs(
  operands: string[],
  argv: string[] = process.argv,
): { words: string[]; agentArgs: string[] } {
  const agentArgs = argv.includes("--") ? argv.slice(argv.indexOf("--") + 1) : [];
  const words = operands.slice(0, operands.length - agentArgs.length).filter((word) => word !== "--");
  return { words, agentArgs };
}
