import type { Command } from "commander";
import { loopToChange } from "../arguments";
import { say, sayJson } from "../output";

export function registerRollback(program: Command): void {
  program
    .command("rollback")
    .description("restore the files of iteration N; 0 is the start")
    .usage("[NAME] N [options]")
    .argument("[name]")
    .argument("[n]")
    .option("--json", "Print the result as JSON")
    .action(async (first: string | undefined, second: string | undefined, { json }: { json?: boolean }) => {
      const { store, state } = await loopToChange(second === undefined ? undefined : first);
      const { openLoop } = await import("../../execution/loop");
      const { rollBack } = await import("../../execution/rollback");
      const result = await rollBack(openLoop(store, state), second ?? first ?? "");
      if (json) sayJson(result);
      else say(result.message);
    });
}
