import { type Option, optionsIn, usageOf } from "../../options/table";

export function listOptions(options: Option[]): string {
  const width = Math.max(...options.map((option) => usageOf(option).length));
  return options.map((option) => `  ${usageOf(option).padEnd(width)}  ${option.help}`).join("\n");
}

export function loopUsage(): string {
  return `Usage: /ralph-loop PROMPT [options]

Sends Claude back to work each time it stops, until it gives the promise and the project's checks agree.
Example: /ralph-loop Make the parser tests pass --max-iterations 10
Put the task in quotes if it holds one of these options, or --help.

${listOptions(optionsIn("loop"))}

Also: /ralph-status, /ralph-pause, /ralph-resume, /ralph-cancel, /ralph-rollback N, /ralph-report, /ralph-ask QUESTION`;
}
