import type { Command } from "commander";
import { loopToDeliver } from "../arguments";
import type { PullRequestFlags } from "../pull-request";

export function registerPr(program: Command): void {
  program
    .command("pr")
    .description("push a loop's work as a branch, and open a draft pull request through gh")
    .argument("[name]")
    .option("--base <BRANCH>", "The branch to merge into (default: the one that the work came from)")
    .option("--remote <NAME>", "Where to push (default: where git would)")
    .option("--dry-run", "Print the title and the text, and push nothing")
    .action(async (name: string | undefined, flags: PullRequestFlags) => {
      const loop = await loopToDeliver(name);
      await (await import("../pull-request")).openPullRequest(loop, flags);
    });
}
