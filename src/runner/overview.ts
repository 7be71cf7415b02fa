import { existsSync } from "node:fs";
import { type Condition, conditionOf, listLoops } from "../execution/catalog";
import { LoopStore } from "../execution/loop-store";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import type { Usage } from "../types/usage";
import { isAlive, type RegistryEntry, readRegistry, removeEntry } from "./registry";

const FAILURES_SHOWN_MS = 7 * 86_400_000;

export interface ListedLoop {
  name: string;
  id: string;
  root: string;
  status: Condition["kind"] | "failed";
  detail: string;
  /** Null when no process drives it. */
  pid: number | null;
  iteration: number;
  maxIterations: number;
  lastSeen: string;
  usage: Usage | null;
}

/** The live and the failed runs of every folder, and the active loops of `root`. Forgets a failure after a week. */
export function listEverywhere(root: string, now: number = Date.now()): { loops: ListedLoop[]; problems: string[] } {
  const registry = readRegistry();
  const expired = registry.entries.filter(
    (entry) => now - Date.parse(entry.lastSeen) > FAILURES_SHOWN_MS && !isAlive(entry),
  );
  for (const entry of expired) removeEntry(entry);
  const registered = registry.entries.filter((entry) => !expired.includes(entry)).map(fromEntry);
  const here = listLoops(root).loops.filter(
    ({ state }) => state.active && !registered.some(({ id }) => id === state.id),
  );
  return { loops: [...here.map(({ state }) => fromState(root, state)), ...registered], problems: registry.problems };
}

function fromState(root: string, state: RalphState): ListedLoop {
  const { name, id, iteration, maxIterations, lastHeartbeat: lastSeen, usage, process: driver } = state;
  const { kind: status, detail } = conditionOf(state);
  const pid = state.active && driver && isAlive(driver) ? driver.pid : null;
  return { name, id, root, status, detail, pid, iteration, maxIterations, lastSeen, usage };
}

function fromEntry(entry: RegistryEntry): ListedLoop {
  const { name, id, root, iteration, maxIterations, lastSeen, error } = entry;
  const failed = (detail: string): ListedLoop => {
    return { name, id, root, status: "failed", detail, pid: null, iteration, maxIterations, lastSeen, usage: null };
  };
  const store = LoopStore.inFolder(root, name);
  try {
    const state = store.load();
    if (state?.id !== id) return failed(error ?? `${existsSync(root) ? store.statePath : root} is missing.`);
    return error === null ? fromState(root, state) : { ...failed(error), usage: state.usage };
  } catch (unreadable) {
    return failed(messageOf(unreadable));
  }
}
