import type { Command } from "commander";
import { loopNamed } from "../locate";
import { say } from "../output";

export function registerStop(program: Command): void {
  program
    .command("stop")
    .description("end a loop, and keep its work and checkpoints")
    .argument("[name]")
    .action(async (name?: string) => {
      const { stopLoop } = await import("../../runner/control");
      say(await stopLoop(await loopNamed(name)));
    });
}
