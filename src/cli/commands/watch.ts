import type { Command } from "commander";

export function registerWatch(program: Command): void {
  program
    .command("watch")
    .description("show a loop's status live, until it stops")
    .argument("[name]", "the loop; by default the running one, or the latest")
    .action(async (name: string | undefined) => {
      const { findLoop, findProjectRoot } = await import("../../execution/catalog");
      const { watch } = await import("../../views/watch");
      await watch(findLoop(findProjectRoot(process.cwd()), name));
    });
}
