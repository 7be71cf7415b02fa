import type { Command } from "commander";
import { optionsIn } from "../../options/table";
import { RalphError } from "../../types/ralph-error";
import { addTableOptions, splitAgentArgs } from "../arguments";
import { addLaunchOptions, type LaunchFlags, launch } from "../launch";

interface PlanFlags extends LaunchFlags {
  name?: string;
  list?: boolean;
  startFrom?: string;
  only?: string;
  redo?: string[];
}

export function registerPlan(program: Command): void {
  const command = program
    .command("plan")
    .description("work through a plan, with a fresh agent for each task")
    .usage("[FILE] [options] [-- AGENT ARGS]")
    .argument("[file]", "A plan in Markdown or JSON (default: GSD's .planning folder, or else list the plans here)")
    .option("--list", "Print the tasks with their state and dependencies, and run nothing")
    .option("--start-from <ID>", "Pass over the tasks before this one")
    .option("--only <ID>", "Run this task alone")
    .option("--redo <ID>", "Run this task again, though it is done (repeatable)", (id, ids: string[] = []) => [
      ...ids,
      id,
    ])
    .option("--name <NAME>", "What to call the run (default: the file's name, or gsd)")
    .allowExcessArguments();
  const flagged = addTableOptions(addLaunchOptions(command), [...optionsIn("plan"), ...optionsIn("loop", "run")]);
  command.action(async (_: unknown, { startFrom, only, ...flags }: PlanFlags) => {
    const { words, agentArgs } = splitAgentArgs(command.args);
    if (words.length > 1)
      throw new RalphError(
        "invalid_options",
        'Name one plan. Put a path with spaces in quotes, and the agent\'s arguments after "--".',
      );
    if (startFrom !== undefined && only !== undefined)
      throw new RalphError("invalid_options", "--start-from and --only contradict each other. Leave one out.");
    if (flags.list && flags.redo)
      throw new RalphError("invalid_options", "--list runs nothing, so it cannot --redo a task. Leave one out.");
    const request = { root: process.cwd(), file: words[0], selection: { startFrom, only }, ...flags };
    const { listTasks, offerPlans } = await import("../plan-list");
    await offerPlans(request);
    if (flags.list) return listTasks(request);
    const { resolveSettings } = await import("../../options/config");
    const settings = resolveSettings(request.root, { ...flagged(), ...(agentArgs.length > 0 && { agentArgs }) });
    const plan = (await import("../../plans/run/start")).readyToStart({ ...request, settings });
    const { attend } = await import("../plan");
    await launch(flags, (_show, display) => attend(plan, { ...flags, display }));
  });
}
