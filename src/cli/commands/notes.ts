import type { Command } from "commander";
import { RalphError } from "../../types/ralph-error";
import { loopToChange } from "../arguments";
import { say } from "../output";

const NOTES = [
  { kind: "steer", description: "send the agent a note, mid-turn where it can take one" },
  { kind: "followup", description: "send the agent a note for its next turn" },
] as const;

export function registerNotes(program: Command): void {
  for (const { kind, description } of NOTES) {
    program
      .command(kind)
      .description(description)
      .usage("[--always] [NAME] TEXT")
      .argument("<text...>", "The loop's name, if needed, and the note in quotes")
      .option("--always", "keep the note for every later turn and task")
      .allowUnknownOption()
      .action(async ([first = "", ...rest]: string[], { always }: { always?: boolean }) => {
        const found = await loopToChange(rest.length > 0 ? first : undefined);
        const text = rest.length > 0 ? rest.join(" ") : first;
        if (rest.length === 0 && text === found.state.name) {
          throw new RalphError("invalid_options", `The note is missing. Use: ralph ${kind} ${text} "TEXT"`);
        }
        say((await import("../../runner/remote")).sendNote(found, { kind, text, always }));
      });
  }
}
