import { setTimeout as sleep } from "node:timers/promises";
import { lastingToolErrors, toolErrorsOfTurn } from "../core/error-history";
import { isStale, paused, withHeartbeat } from "../core/lifecycle";
import type { Loop } from "../execution/loop";
import { type Settled, settle } from "../execution/settle";
import { preloadWriters } from "../system/stored";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import type { TranscriptFollower } from "./conversation";
import { queuedWishes, type Wish, withQueueAnswered } from "./conversation";
import { HOOK_TIME_MS, type HookEvent } from "./protocol";

const WATCH_EVERY_MS = 250;
const BEAT_EVERY_MS = 60_000;
const TRANSCRIPT_LAG_MS = 1000;

interface Stopped {
  loop: Loop;
  state: RalphState;
  event: HookEvent;
  follower: TranscriptFollower;
}

/** Hands Claude's turn to the engine, and meanwhile watches for what the user types or does from elsewhere. */
export async function settleTurn(stopped: Stopped): Promise<{ settled: Settled; wishes: Set<Wish> }> {
  const { loop, state, event, follower } = stopped;
  const cancelled = new AbortController();
  const watch = setInterval(() => keepWatch(stopped) || cancelled.abort(), WATCH_EVERY_MS);
  const turn: Turn = {
    finalMessage: event.last_assistant_message || follower.lastText,
    usedTools: follower.conversation.usedTools,
    usage: null,
    ...toolErrorsOfTurn(state),
  };
  // This runs once git has started, in time that would be spent waiting for it.
  setImmediate(preloadWriters);
  let savedOffset = 0;
  const close = (current: RalphState): RalphState => {
    savedOffset = follower.conversation.transcriptOffset;
    return closeTurn(stopped, current);
  };
  try {
    const settled = await settle(loop, turn, {
      signal: cancelled.signal,
      deadline: Date.now() - process.uptime() * 1000 + HOOK_TIME_MS,
      lastLook: async () => {
        if (state.settings.maxTokens !== null) await awaitFinalMessage(stopped);
        if (!keepWatch(stopped)) cancelled.abort();
        const { usage } = follower.conversation;
        follower.conversation.usage = null;
        return { usage };
      },
      onCounted: close,
    });
    const wishes = queuedWishes(follower.conversation);
    if (settled.kind === "dropped" || savedOffset === follower.conversation.transcriptOffset)
      return { wishes, settled };
    // The transcript grew after the turn was counted, as it can while guidance is sought.
    return { wishes, settled: { ...settled, state: loop.store.change(close) } };
  } finally {
    clearInterval(watch);
  }
}

/** False once there is no point in going on with this turn. */
function keepWatch({ loop, follower }: Stopped): boolean {
  try {
    const wishes = queuedWishes(follower.readOn().conversation);
    const state = loop.store.load();
    if (!state?.active || state.id !== loop.id || wishes.has("cancel")) return false;
    const now = Date.now();
    if (wishes.has("pause") && !state.hold) loop.store.update((current) => paused(current, "You asked for it.", now));
    if (now - Date.parse(state.lastHeartbeat) > BEAT_EVERY_MS && !isStale(state, now)) {
      loop.store.update((current) => withHeartbeat(current, now));
    }
    return true;
  } catch {
    return false; // The engine meets the same fault when it next reads the state, and reports it.
  }
}

/** The host writes its transcript a moment late. Without a token limit, late usage is simply counted with the next turn. */
async function awaitFinalMessage({ event, follower }: Stopped): Promise<void> {
  const deadline = Date.now() + TRANSCRIPT_LAG_MS;
  while (follower.readOn().lastText.trim() !== event.last_assistant_message.trim() && Date.now() < deadline)
    await sleep(20);
}

function closeTurn({ loop, follower }: Stopped, current: RalphState): RalphState {
  if (current.id !== loop.id) return current;
  const { usedTools, blocksWithoutTools } = follower.conversation;
  const conversation = {
    ...withQueueAnswered(follower.conversation),
    usedTools: false,
    blocksWithoutTools: usedTools ? 1 : blocksWithoutTools + 1,
    awaitingSubagent: false,
    toolErrors: lastingToolErrors(current),
  };
  return { ...current, conversation };
}
