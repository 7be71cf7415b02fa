import { describeLimits, notificationSequence } from "../../core/announcements";
import { CANCELLED, interrupted, paused } from "../../core/lifecycle";
import type { FoundLoop } from "../../execution/catalog";
import { feedbackFor } from "../../execution/feedback";
import { endLoop } from "../../execution/finish";
import { IterationTracker } from "../../execution/iteration-tracker";
import { openLoop } from "../../execution/loop";
import { resumeLoop } from "../../execution/resume";
import { rollBack } from "../../execution/rollback";
import { finishStart } from "../../execution/starting-point";
import { settingsFromFlags } from "../../options/flags";
import { parseSlashArguments } from "../../options/slash-arguments";
import { optionsIn } from "../../options/table";
import { oneLine, plural } from "../../text/text";
import { RalphError } from "../../types/ralph-error";
import { joinConversation } from "../conversation";
import { describeHold } from "../holds";
import { type Answer, CONTEXT_LIMIT, HOOK_TIME_MS, type HookEvent } from "../host";
import { expectLoop, forgetLoop } from "../ownership";
import { cancelFollowsResume } from "../queued-commands";
import { assertHostCanLoop } from "./loop";
import { listOptions } from "./usage";

function projectLoop(event: HookEvent): FoundLoop {
  const { store } = new IterationTracker(event.root);
  const state = store.loadOrSetAside();
  if (state) return { store, state };
  throw new RalphError("not_found", "There is no loop in this project. Start one with /ralph-loop PROMPT.");
}

function alreadyEnded({ state }: FoundLoop): Answer {
  const cancelled = state.end?.reason === "cancelled";
  const how = cancelled
    ? `was cancelled after ${plural(state.iteration, "iteration")}.`
    : `has ended. ${state.end?.detail ?? ""}`;
  return { reply: `No loop is running. The last one ${how}` };
}

/** `/ralph-cancel` */
export async function cancelCommand(event: HookEvent): Promise<Answer> {
  forgetLoop(event);
  const found = projectLoop(event);
  if (!found.state.active) return alreadyEnded(found);
  const { state, notices } = await endLoop(openLoop(found.store, found.state), CANCELLED);
  const line = `Cancelled the loop after ${plural(state.iteration, "iteration")}. Your files are as Claude left them.`;
  return { reply: [line, ...notices].join("\n"), terminalSequence: notificationSequence("Cancelled.") };
}

/** `/ralph-pause` */
export function pauseCommand(event: HookEvent): Answer {
  const found = projectLoop(event);
  if (!found.state.active) return alreadyEnded(found);
  return { reply: describeHold(found.store.change((state) => paused(state, "You asked for it.", Date.now()))) };
}

/** `/ralph-resume` */
export async function resumeCommand(event: HookEvent): Promise<Answer> {
  const options = optionsIn("loop").filter(({ resumable }) => resumable);
  const { prompt: note, flags, help } = parseSlashArguments(event.command_args, options);
  if (help) return { reply: `Usage: /ralph-resume [NOTE FOR CLAUDE] [options]\n\n${listOptions(options)}` };
  assertHostCanLoop(event);
  const { store, state: before } = projectLoop(event);
  if (cancelFollowsResume(joinConversation(event, before.conversation)))
    return { reply: "Not resumed, as you cancelled after it." };
  const resumed = resumeLoop(store, { changes: settingsFromFlags(flags, event.root), sessionId: event.session_id });
  const started = await finishStart(openLoop(store, resumed), resumed, { deadline: Date.now() + HOOK_TIME_MS });
  const state = store.change((current) => ({
    ...current,
    conversation: joinConversation(event, current.conversation),
  }));
  expectLoop(event, state);
  const { text, notices } = await feedbackFor(openLoop(store, state), state, { limit: CONTEXT_LIMIT });
  const verb = before.sessionId === null || before.sessionId === event.session_id ? "Resumed" : "Took over";
  const line = `${verb} "${oneLine(state.prompt, 60)}" at iteration ${state.iteration + 1}: ${describeLimits(state)}.`;
  return {
    context: text,
    say: [line, ...(note === "" ? [] : ["Claude gets your note for this turn."]), ...started.notices, ...notices],
  };
}

/** `/ralph-rollback` */
export async function rollbackCommand(event: HookEvent): Promise<Answer> {
  const { store, state: found } = projectLoop(event);
  store.assertTrusted(found);
  const state = store.change((current) =>
    interrupted(current, { kind: "paused", detail: "You asked for a rollback." }),
  );
  const { message } = await rollBack(openLoop(store, state), state, event.command_args);
  return { reply: state.active ? `${message}\n${describeHold(state)}` : message };
}
