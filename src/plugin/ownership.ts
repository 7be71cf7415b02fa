import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../system/files";
import type { RalphState } from "../types/state";
import type { HookEvent } from "./host";

/** A loop belongs to the conversation that started it. An event with no session belongs to none. */
export function isOwner(event: HookEvent, state: RalphState): boolean {
  return event.session_id !== "" && state.sessionId === event.session_id;
}

/** A loop from `IterationTracker.init` has no conversation yet, and goes to the next one that stops. */
export function mayAdopt(event: HookEvent, state: RalphState): boolean {
  return event.session_id !== "" && state.sessionId === null && state.active;
}

// A marker outside the project says that a conversation expects a loop. By it, hooks/launch.sh starts the Stop hook
// even when the state has been deleted or ended from elsewhere, so that the user hears of it.

function markerPath({ session_id }: HookEvent): string | null {
  const data = process.env.CLAUDE_PLUGIN_DATA;
  return data && /^[\w-]+$/.test(session_id) ? join(data, "sessions", session_id) : null;
}

export function expectLoop(event: HookEvent, state: RalphState): void {
  const path = markerPath(event);
  if (path === null) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, state.id);
}

/** Removes the marker, and gives the id of the loop that was expected. */
export function forgetLoop(event: HookEvent): string | null {
  const path = markerPath(event);
  const id = path && unlessMissing(() => readFileSync(path, "utf8"));
  if (path) rmSync(path, { force: true });
  return id;
}
