import type { Command } from "commander";
import { commandFor } from "../../core/next-steps";
import { RalphError } from "../../types/ralph-error";
import type { RalphState } from "../../types/state";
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
      const { isMidTurn, listLoops } = await import("../../execution/catalog");
      const busy = listLoops(store.root).loops.find(
        (other) => other.state.workDir === state.workDir && isMidTurn(other.state),
      );
      if (busy) throw stillAtWork(busy.state);
      const { openLoop } = await import("../../execution/loop");
      const { rollBack } = await import("../../execution/control");
      const result = await rollBack(openLoop(store, state), state, second ?? first ?? "");
      if (json) sayJson(result);
      else say(result.message);
    });
}

function stillAtWork(state: RalphState): RalphError {
  const first = state.hold ? "Wait for its turn to finish" : `Pause it with ${commandFor(state, "pause")}`;
  return new RalphError(
    "already_running",
    `${state.name} is working on these files. ${first}, or end it with ${commandFor(state, "stop")}.`,
  );
}
