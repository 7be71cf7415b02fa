import { apiFailure, STOPPED_WITH_ESC, transcriptInterruption } from "../agents/claude/transcript";
import { interrupted, isRunning, isStale, resumed } from "../core/lifecycle";
import { notificationSequence } from "../core/messages";
import { resumeCommand } from "../core/next-steps";
import { runOnEnd, type Wait } from "../execution/end";
import { IterationTracker } from "../execution/iteration-tracker";
import type { LoopStore } from "../execution/store";
import { oneLine } from "../text/text";
import type { Hold, RalphState } from "../types/state";
import { commandNameIn, expectLoop, forgetLoop, isOwner, joinConversation } from "./conversation";
import { type Answer, CONTEXT_LIMIT, type HookEvent } from "./protocol";

interface Owned {
  event: HookEvent;
  store: LoopStore;
  state: RalphState;
}

const CLOSED: Hold = { kind: "closed", detail: "Its conversation was closed." };

const HANDLERS: Record<string, (owned: Owned) => Promise<Answer | null> | Answer | null> = {
  UserPromptSubmit: onPrompt,
  SessionStart: onSessionStart,
  SessionEnd: onSessionEnd,
  StopFailure: onApiFailure,
  Notification: onPermissionPrompt,
};

/** The events around turns: what happens to a loop when a turn ends with no Stop, or the conversation itself does. */
export async function onSessionEvent(event: HookEvent): Promise<Answer | null> {
  const tracker = new IterationTracker(event.root);
  const { store } = tracker;
  const state = tracker.load();
  if (!state?.active || !store.isTrusted(state)) return null;
  if (isOwner(event, state)) return (await HANDLERS[event.hook_event_name]?.({ event, store, state })) ?? null;
  const cleared = event.hook_event_name === "SessionStart" && event.source === "clear" && state.hold !== null;
  return cleared ? { say: [describeHold(state)] } : null;
}

function onPrompt({ event, store, state }: Owned): Answer | null {
  const { promptId, awaitingSubagent } = state.conversation;
  const isCommand = event.prompt.trimStart().startsWith("/");
  if (state.hold?.kind === "closed") return isCommand ? null : reopen({ event, store, state });
  if (state.clock.turnStartedAt === null) return null;

  // Text typed during a turn has that turn's prompt id, and is simply delivered.
  const startsAnotherTurn = promptId !== null && event.prompt_id !== "" && event.prompt_id !== promptId;
  const expected = awaitingSubagent || event.prompt.startsWith("<task-notification>");
  const hold =
    staleHold(state) ??
    transcriptInterruption(state.conversation) ??
    (startsAnotherTurn && !expected ? STOPPED_WITH_ESC : null);
  if (hold) {
    const line = interrupt(store, hold);
    return commandNameIn(event.prompt) ? null : { say: [line] };
  }
  if (startsAnotherTurn) {
    store.update((current) => ({ ...current, conversation: { ...current.conversation, promptId: event.prompt_id } }));
  }
  return null;
}

/** The first message after `claude --resume` takes the loop up again. */
function reopen({ event, store, state }: Owned): Answer {
  const stale = staleHold(state);
  if (stale) return { say: [describeHold(store.change((current) => ({ ...current, hold: stale })))] };
  store.update((current) =>
    current.active
      ? { ...resumed(current, Date.now()), conversation: joinConversation(event, current.conversation) }
      : current,
  );
  expectLoop(event, state);
  return { say: [`The loop goes on: "${oneLine(state.prompt, 60)}". /ralph-cancel ends it.`] };
}

async function onSessionStart({ event, store, state }: Owned): Promise<Answer | null> {
  if (event.source === "resume") {
    // After a crash there was no SessionEnd.
    const now = store.change((current) => interrupted(current, staleHold(current) ?? CLOSED));
    const goesOn = now.hold?.kind === "closed" && !staleHold(now);
    return {
      say: [
        goesOn
          ? "This conversation has a loop, which goes on with your next message. /ralph-cancel ends it."
          : describeHold(now),
      ],
    };
  }
  if (event.source !== "compact" || !isRunning(state)) return null;
  // A summary may have lost the task's exact words, and the rule for finishing.
  const [{ feedbackFor }, { openLoop }] = await Promise.all([
    import("../execution/feedback"),
    import("../execution/loop"),
  ]);
  return { context: (await feedbackFor(openLoop(store, state), state, { diff: null, limit: CONTEXT_LIMIT })).text };
}

async function onSessionEnd({ event, store, state }: Owned): Promise<null> {
  forgetLoop(event);
  if (state.clock.turnStartedAt === null) return null;
  const hold = transcriptInterruption(state.conversation) ?? CLOSED;
  const held = store.change((current) => interrupted(current, hold));
  // Under `claude -p` this is the only event that is sure to follow an API failure.
  if (hold.kind === "interrupted") await runOnEnd(store, held, { reason: "api_error", detail: hold.detail });
  return null;
}

async function onApiFailure(owned: Owned): Promise<Answer | null> {
  if (owned.state.clock.turnStartedAt === null) return null;
  const hold = apiFailure(owned.event.last_assistant_message || owned.event.error);
  const line = interrupt(owned.store, hold);
  return { ...(await announceWait(owned, { reason: "api_error", detail: hold.detail })), say: [line] };
}

async function onPermissionPrompt(owned: Owned): Promise<Answer | null> {
  return isRunning(owned.state)
    ? announceWait(owned, { reason: "permission_prompt", detail: owned.event.message })
    : null;
}

async function announceWait({ store, state }: Owned, wait: Wait): Promise<Answer> {
  await runOnEnd(store, state, wait);
  return { terminalSequence: notificationSequence(`The loop is waiting. ${wait.detail}`) };
}

export function staleHold(state: RalphState): Hold | null {
  return isStale(state, Date.now())
    ? { kind: "interrupted", detail: "It showed no sign of life for over an hour." }
    : null;
}

/** Stops the loop where it is, and gives the line that tells the user how to go on. */
export function interrupt(store: LoopStore, hold: Hold): string {
  return describeHold(store.change((state) => interrupted(state, hold)));
}

export function describeHold(state: RalphState): string {
  const what = state.hold?.kind === "paused" ? "paused" : "interrupted";
  return `The loop is ${what}. ${state.hold?.detail ?? ""} To go on: ${resumeCommand(state, Date.now())}`;
}
