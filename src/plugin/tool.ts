import { type ToolRun, withToolRun } from "../core/error-history";
import { isRunning, isStale, withHeartbeat } from "../core/lifecycle";
import { errorFrom, readErrors } from "../errors";
import { LoopStore } from "../execution/store";
import { commandKey, effectiveExitCode } from "../text/shell";
import type { RalphState } from "../types/state";
import { isOwner, mayAdopt } from "./conversation";
import type { HookEvent } from "./protocol";

/** A write at every tool call would slow them all down. */
const BEAT_EVERY_MS = 10_000;

/** After each tool call: keeps the heartbeat fresh, and records or drops the errors of a command. */
export function onTool(event: HookEvent): null {
  const store = LoopStore.forPlugin(event.root);
  const state = store.load();
  const now = Date.now();
  if (!state || !inLoopTurn(state) || isStale(state, now)) return null;
  if (!isOwner(event, state) && !(mayAdopt(event, state) && store.isTrusted(state))) return null;

  const run = toolRunOf(event);
  const isNews = !state.conversation.usedTools || (run !== null && withToolRun(state, run) !== state);
  if (isNews) {
    store.update((current) => {
      if (current.id !== state.id || !current.active) return current;
      const next = withHeartbeat(run ? withToolRun(current, run) : current, now);
      return { ...next, conversation: { ...next.conversation, usedTools: true } };
    });
  } else if (now - Date.parse(state.lastHeartbeat) > BEAT_EVERY_MS) {
    store.update((current) => withHeartbeat(current, now));
  }
  return null;
}

function inLoopTurn(state: RalphState): boolean {
  return isRunning(state) || (state.active && state.clock.turnStartedAt !== null);
}

/** Null for a call that says nothing of the project's health, such as a failed Read. */
function toolRunOf(event: HookEvent): ToolRun | null {
  const { tool_name, tool_input, tool_response, error } = event;
  const failed = event.hook_event_name === "PostToolUseFailure";
  if (event.is_interrupt || tool_response.backgroundTaskId !== "") return null;
  if (tool_name.startsWith("mcp__"))
    return { source: tool_name, errors: failed ? [errorFrom({ message: error })] : [] };
  if (tool_input.command === "") return null;

  const [heading = "", code = "-1"] = /^Exit code (\d+)\n?/.exec(error) ?? [];
  const output = failed ? error.slice(heading.length) : `${tool_response.stdout}\n${tool_response.stderr}`;
  const exitCode = effectiveExitCode(tool_input.command, failed ? Number(code) : 0);
  return { source: commandKey(tool_input.command), errors: readErrors(output, { exitCode, cwd: event.root }) };
}
