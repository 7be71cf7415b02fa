import { interrupted, paused } from "../core/lifecycle";
import { commandFor } from "../core/next-steps";
import { type FoundLoop, hasLiveProcess, isMidTurn, statusOf } from "../execution/catalog";
import { resumeLoop, withChanges } from "../execution/control";
import { endLoop } from "../execution/end";
import { openLoop } from "../execution/loop";
import { waitUntil } from "../system/run-process";
import { formatBytes, LIMITS } from "../text/units";
import { RalphError } from "../types/ralph-error";
import type { Settings } from "../types/settings";
import type { RalphState } from "../types/state";
import type { Note } from "../types/turn";
import { Inbox, type Message, PAUSED_BY_USER, postMessage, STOPPED_BY_USER } from "./inbox";
import { endLeftoverAgents, removePresence } from "./registry";

// Reaching a loop from another process. Each function gives what to tell the user.

/** How long a runner may take to act on an order before the user is told that it has not. */
const PATIENCE_MS = 30_000;

export const hasInbox = ({ driver }: RalphState): boolean => driver === "runner" || driver === "plan";

const isHosted = (state: RalphState): boolean => state.active && hasInbox(state) && hasLiveProcess(state);

export function sendNote(found: FoundLoop, { kind, text }: Omit<Note, "id">): string {
  if (text.trim() === "") throw new RalphError("invalid_options", `The note is empty. Use: ralph ${kind} [NAME] TEXT`);
  if (Buffer.byteLength(text) > LIMITS.promptBytes) {
    throw new RalphError(
      "too_large",
      `A note may be ${formatBytes(LIMITS.promptBytes)} at most. Put it in a file and name that.`,
    );
  }
  if (!hasInbox(found.state)) {
    const instead =
      found.state.driver === "plugin" ? "Type the note in its conversation." : "Its program talks to the agent.";
    throw new RalphError("invalid_options", `This loop has no inbox, as "ralph run" did not start it. ${instead}`);
  }
  const state = post(found, { type: kind, text }, (current) => {
    if (current.end?.reason !== "complete") return current;
    throw new RalphError(
      "invalid_options",
      `${current.name} has finished, so the note was not sent. Start a new loop.`,
    );
  });
  if (statusOf(state).kind !== "running") return `Kept for the next prompt. To go on: ${commandFor(state, "resume")}`;
  return kind === "steer"
    ? `Sent to ${state.name}. The agent reads it in this turn if it can, or else at the start of the next.`
    : `Sent to ${state.name}. The agent reads it at the start of its next turn.`;
}

export async function pauseLoop(found: FoundLoop): Promise<string> {
  const { store, state } = found;
  const { kind, detail } = statusOf(state);
  if (kind !== "running") return `${state.name} is not running. ${detail}`;
  if (state.driver === "library") {
    throw new RalphError(
      "invalid_options",
      `A program runs this loop, so it cannot be paused. To end it: ${commandFor(state, "stop")}`,
    );
  }
  if (hasInbox(state)) await order(found, "pause", (current) => !current.active || current.hold !== null);
  else store.update((current) => paused(current, PAUSED_BY_USER, Date.now()));
  return `Paused ${state.name}. A turn in progress will finish first. To go on: ${commandFor(state, "resume")}`;
}

/** Whether a resume need only lift a pause: a run's process is alive, or Claude is still in the turn that was paused. */
export function goesOnByItself(state: RalphState): boolean {
  return isHosted(state) || (state.driver === "plugin" && state.hold !== null && isMidTurn(state));
}

export async function unpauseLoop(found: FoundLoop, changes: Partial<Settings>): Promise<string> {
  const { store, state } = found;
  store.assertTrusted(state);
  if (!hasInbox(state)) {
    resumeLoop(store, { changes });
    return `Resumed ${state.name}. If Claude has stopped all the same, type /ralph-resume there.`;
  }
  store.change((current) => withChanges(current, changes, Date.now()));
  await order(found, "resume", (current) => current.hold === null);
  if (state.hold) return `Resumed ${state.name} in its own process (pid ${state.process?.pid}).`;
  return `${state.name} is already running.${Object.keys(changes).length > 0 ? " Its settings were changed." : ""}`;
}

export async function stopLoop(found: FoundLoop): Promise<string> {
  const { store, state } = found;
  if (isHosted(state)) await order(found, "stop", (current) => !hasLiveProcess(current));
  const loop = openLoop(store, state);
  const leftovers = await endLeftoverAgents(store.root);
  // The time since a runner was killed is not running time.
  if (hasInbox(state)) store.update((current) => interrupted(current, { kind: "interrupted", detail: "" }));
  const { notices } = await endLoop(loop, STOPPED_BY_USER);
  if (hasInbox(state)) removePresence(loop, state.name);
  const turn = state.driver !== "plugin" ? "" : " A turn in progress will finish, and no other will start.";
  const outcome = state.active
    ? `Stopped ${state.name}.${turn}`
    : `${state.name} had already ended. ${state.end?.detail ?? ""}`;
  return [...leftovers, ...notices, outcome].join("\n");
}

/** Orders that a dead runner never read are not meant for the next one. Notes stay. */
export function dropOrders({ store, state }: FoundLoop): void {
  const inbox = new Inbox(store.dirOf(state), (text) => console.error(text));
  inbox.remove(inbox.read().orders);
}

async function order(
  found: FoundLoop,
  type: "pause" | "resume" | "stop",
  isDone: (state: RalphState) => boolean,
): Promise<void> {
  const { store, state } = found;
  post(found, { type });
  const patience = AbortSignal.timeout(PATIENCE_MS);
  await waitUntil(() => isDone(store.require()) || !hasLiveProcess(state), patience);
  if (!patience.aborted || !store.require().active) return;
  const message = `${state.name} (pid ${state.process?.pid}) has not answered. The order stays in its inbox. If its terminal is suspended, type "fg" there.`;
  throw new RalphError("locked", message);
}

/** Under the state's lock, where the engine also asks for notes: so none slips in while the loop finishes. */
function post({ store }: FoundLoop, message: Message, check = (state: RalphState) => state): RalphState {
  return store.change((current) => {
    postMessage(store.dirOf(check(current)), message);
    return current;
  });
}
