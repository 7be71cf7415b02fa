import type { Command } from "commander";
import { loopToChange } from "../arguments";
import { say } from "../output";

export function registerPause(program: Command): void {
  program
    .command("pause")
    .description("let the current turn finish, then wait")
    .argument("[name]")
    .action(async (name?: string) => {
      const { sendPause } = await import("../../runner/remote");
      say(await sendPause(await loopToChange(name)));
    });
}
