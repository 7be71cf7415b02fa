import { describeLimits } from "../../core/announcements";
import { feedbackFor } from "../../execution/feedback";
import { IterationTracker } from "../../execution/iteration-tracker";
import { assertPromptFits } from "../../execution/prompt";
import { startLoop } from "../../execution/start";
import { resolveSettings } from "../../options/config";
import { settingsFromFlags } from "../../options/flags";
import { parseSlashArguments } from "../../options/slash-arguments";
import { optionsIn } from "../../options/table";
import { RalphError } from "../../types/ralph-error";
import { joinConversation } from "../conversation";
import { type Answer, CONTEXT_LIMIT, HOOK_TIME_MS, type HookEvent } from "../host";
import { expectLoop } from "../ownership";
import { loopUsage } from "./usage";

const OLDEST_HOST = [2, 1, 163];

/** `/ralph-loop` */
export async function startCommand(event: HookEvent): Promise<Answer> {
  assertPromptFits(event.command_args);
  const { prompt, flags, help, notices } = parseSlashArguments(event.command_args, optionsIn("loop"));
  if (help || event.command_args.trim() === "") return { reply: loopUsage() };
  assertHostCanLoop(event);
  // The plugin cannot know a cost, so a limit on it in a config file is for `ralph run` alone.
  const settings = { ...resolveSettings(event.root, settingsFromFlags(flags, event.root)), maxCostUsd: null };

  const { store } = new IterationTracker(event.root);
  const deadline = Date.now() + HOOK_TIME_MS;
  // Part of the first write, so that Esc during a slow start pauses the loop like any other Esc.
  const owner = { sessionId: event.session_id, conversation: joinConversation(event) };
  const started = await startLoop({ store, driver: "plugin", prompt, settings, deadline, ...owner });
  const { state } = started;
  expectLoop(event, state);
  const { text } = await feedbackFor(started.loop, state, { limit: CONTEXT_LIMIT });
  return {
    context: text,
    say: [`Loop started: ${describeLimits(state)}. /ralph-cancel ends it.`, ...notices, ...started.notices],
  };
}

/** An older Claude Code ignores the answer that sends Claude back, so the loop would end after one turn, unnoticed. */
export function assertHostCanLoop(event: HookEvent): void {
  const version = /^claude-code[_/](\d+)[-.](\d+)[-.](\d+)/
    .exec(process.env.AI_AGENT ?? "")
    ?.slice(1)
    .map(Number);
  const difference = version?.map((part, index) => part - (OLDEST_HOST[index] ?? 0)).find((gap) => gap !== 0) ?? 0;
  if (difference >= 0 && event.session_id !== "") return;
  const found = version ? `, and this is ${version.join(".")}` : "";
  throw new RalphError(
    "invalid_options",
    `ralph needs Claude Code ${OLDEST_HOST.join(".")} or later${found}. Run "claude update".`,
  );
}
