import type { Command } from "commander";
import { loopToChange } from "../arguments";
import { say } from "../output";

export function registerPause(program: Command): void {
  program
    .command("pause")
    .description("let the current turn finish, then wait")
    .argument("[name]")
    .action(async (name?: string) => {
      const { pauseLoop } = await import("../../runner/remote");
      say(await pauseLoop(await loopToChange(name)));
    });
}
