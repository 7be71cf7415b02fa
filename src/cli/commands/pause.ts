import type { Command } from "commander";
import { loopToChange } from "../locate";
import { say } from "../output";

export function registerPause(program: Command): void {
  program
    .command("pause")
    .description("let the current turn finish, then wait")
    .argument("[name]")
    .action(async (name?: string) => {
      const { pauseLoop } = await import("../../runner/control");
      say(await pauseLoop(await loopToChange(name)));
    });
}
