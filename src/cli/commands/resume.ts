import type { Command } from "commander";
import { optionsIn, refuseIdleFlags } from "../../options/table";
import type { Resumption } from "../../runner/run";
import { RalphError } from "../../types/ralph-error";
import type { RalphState } from "../../types/state";
import { addTableOptions, loopToChange, splitAgentArgs } from "../arguments";
import { addLaunchOptions, type LaunchFlags, launch } from "../launch";
import { say } from "../output";
import type { Screen } from "../plan";

const refuse = (message: string) => (): never => {
  throw new RalphError("invalid_options", message);
};

/** How each kind of loop goes on once its process has ended. */
const RESUMERS: Record<RalphState["driver"], (resumption: Resumption, screen: Screen) => Promise<RalphState>> = {
  runner: async (resumption) => (await import("../../runner/run")).resumeRun(resumption),
  plan: async (resumption, screen) => (await import("../plan")).resumePlan(resumption, screen),
  plugin: refuse("This loop runs inside Claude Code. Type /ralph-resume there."),
  library: refuse("A program ran this loop through the library. Run that program again."),
};

export function registerResume(program: Command): void {
  const command = program
    .command("resume")
    .description("go on with a loop that is paused, was killed or ended unfinished")
    .usage("[NAME] [options] [-- MORE AGENT ARGS]")
    .argument("[name]")
    .allowExcessArguments();
  const resumable = optionsIn("loop", "run", "plan").filter((option) => option.resumable);
  const flagged = addTableOptions(addLaunchOptions(command), resumable);
  command.action(async (_: unknown, flags: LaunchFlags) => {
    const { words, agentArgs } = splitAgentArgs(command.args);
    if (words.length > 1)
      throw new RalphError("invalid_options", 'Name one loop. To give it a note, use "ralph followup".');
    const found = await loopToChange(words[0]);
    const { state } = found;
    const changes = flagged();
    refuseIdleFlags(changes, { ...state.settings, ...changes });
    if (agentArgs.length > 0) changes.agentArgs = [...state.settings.agentArgs, ...agentArgs];
    const { dropCommands, goesOnByItself, hasInbox, sendResume } = await import("../../runner/remote");
    if (goesOnByItself(found)) return say(await sendResume(found, changes));
    if (hasInbox(state)) dropCommands(found);
    await launch(flags, (onEvent, display) =>
      RESUMERS[state.driver]({ ...found, changes, onEvent }, { ...flags, display }),
    );
  });
}
