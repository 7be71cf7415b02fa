import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { transcriptInterruption } from "../agents/claude/transcript";
import { isStale } from "../core/lifecycle";
import { listLoopRefs } from "../git/checkpoints";
import { locateRepository } from "../git/repository";
import { openWorkspace } from "../git/workspace";
import { escalationsDir, loopsDir, pluginStatePath, unlessMissing } from "../system/files";
import { processIdentity } from "../system/process-tree";
import { listSome } from "../text/text";
import { formatDuration } from "../text/units";
import { messageOf, RalphError } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { LoopStore } from "./store";

export interface Status {
  kind: "running" | "paused" | "interrupted" | "ended";
  /** Why, as a sentence; empty for a running loop, unless it is waiting out a limit. */
  detail: string;
}

export interface FoundLoop {
  store: LoopStore;
  state: RalphState;
}

/** How a loop really is. Its state alone may say "running" after a crash. */
export function statusOf(state: RalphState, now: number = Date.now()): Status {
  if (!state.active) return { kind: "ended", detail: state.end?.detail ?? "The loop has ended." };
  if (state.hold) return { kind: state.hold.kind === "paused" ? "paused" : "interrupted", detail: state.hold.detail };
  const fault = faultOf(state, now);
  if (fault !== null) return { kind: "interrupted", detail: fault };
  const waitMs = state.wait ? Date.parse(state.wait.until) - now : 0;
  return { kind: "running", detail: waitMs > 0 ? `Waiting ${formatDuration(waitMs)}. ${state.wait?.detail}` : "" };
}

function faultOf(state: RalphState, now: number): string | null {
  if (state.workDir !== null && !existsSync(state.workDir)) return `Its worktree ${state.workDir} is missing.`;
  if (state.process) return hasLiveProcess(state) ? null : `Its process (pid ${state.process.pid}) is gone.`;
  if (isStale(state, now)) return "It has shown no sign of life for over an hour.";
  return transcriptInterruption(state.conversation)?.detail ?? null;
}

export function hasLiveProcess({ process: driver }: RalphState): boolean {
  return driver !== null && processIdentity(driver.pid) === driver.identity;
}

/** A run has ended, and another process still holds its folder. A library's program may live on for good. */
export function isWindingUp(state: RalphState): boolean {
  return !state.active && state.driver !== "library" && state.process?.pid !== process.pid && hasLiveProcess(state);
}

/** Whether an agent may be changing the files now. A paused loop first finishes its turn. */
export function isMidTurn(state: RalphState): boolean {
  if (!state.active || faultOf(state, Date.now()) !== null) return false;
  return state.hold === null || (state.hold.kind === "paused" && state.clock.turnStartedAt !== null);
}

/** The nearest folder at or above `dir` that holds loops; `dir` itself when none does. */
export function findProjectRoot(dir: string): string {
  for (let folder = resolve(dir); ; folder = dirname(folder)) {
    if (existsSync(pluginStatePath(folder)) || existsSync(loopsDir(folder))) return folder;
    if (dirname(folder) === folder || existsSync(resolve(folder, ".git"))) return resolve(dir);
  }
}

/** A project's loops, the most recently active first, and a message for each state file that cannot be read. */
export function listLoops(root: string): { loops: FoundLoop[]; problems: string[] } {
  const folders = unlessMissing(() => readdirSync(loopsDir(root))) ?? [];
  const loops: FoundLoop[] = [];
  const problems: string[] = [];
  for (const store of [LoopStore.forPlugin(root), ...folders.map((folder) => LoopStore.inFolder(root, folder))]) {
    try {
      const state = store.load();
      if (state) loops.push({ store, state });
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  loops.sort((a, b) => Date.parse(b.state.lastHeartbeat) - Date.parse(a.state.lastHeartbeat));
  return { loops, problems };
}

/** The loop of that name or id. With no name: the only running one, or the latest when none runs. */
export function findLoop(root: string, name?: string): FoundLoop {
  const { loops, problems } = listLoops(root);
  const names = (found: FoundLoop[]): string =>
    listSome(
      found.map(({ state }) => state.name),
      10,
    );
  if (name !== undefined) {
    const store = LoopStore.inFolder(root, name);
    const state = /^\w[\w.-]*$/.test(name) ? store.load() : null;
    const named = state ? { store, state } : loops.find(({ state }) => state.name === name || state.id === name);
    if (named) return named;
    const others = loops.length > 0 ? `This project has: ${names(loops)}.` : "This project has none.";
    throw new RalphError("not_found", `There is no loop named "${name}" in ${root}. ${others}`);
  }
  const running = loops.filter(({ state }) => statusOf(state).kind === "running");
  if (running.length > 1)
    throw new RalphError("invalid_options", `Several loops are running. Name one: ${names(running)}.`);
  const found = running[0] ?? loops[0];
  if (found) return found;
  if (problems.length > 0) throw new RalphError("corrupt_state", problems.join("\n"));
  throw new RalphError("not_found", `There is no loop in ${root}. Start one with /ralph-loop or "ralph run".`);
}

const ALWAYS_KEPT = 10;
const KEPT_FOR_MS = 30 * 86_400_000;

/** Deletes the records, reports and checkpoints of loops that ended over 30 days ago, but for the latest ten. */
export async function pruneOldLoops(root: string, now: number = Date.now()): Promise<void> {
  const { loops, problems } = listLoops(root);
  const isOld = ({ store, state }: FoundLoop): boolean =>
    !state.active &&
    now - Date.parse(state.lastHeartbeat) > KEPT_FOR_MS &&
    store.statePath !== pluginStatePath(root) &&
    !(state.workDir !== null && existsSync(state.workDir)) &&
    store.isTrusted(state);
  const old = loops.slice(ALWAYS_KEPT).filter(isOld);
  for (const { store, state } of old) {
    rmSync(dirname(store.statePath), { recursive: true, force: true });
    for (const ending of ["md", "json"]) rmSync(join(escalationsDir(root), `${state.id}.${ending}`), { force: true });
  }

  // A state that cannot be read may own any of the refs.
  if (problems.length > 0 || !locateRepository(root)) return;
  const owns =
    (loopId: string) =>
    ({ state }: FoundLoop): boolean =>
      loopId === state.id || loopId.startsWith(`${state.id}-`);
  const refs = (await listLoopRefs(root)).toSorted((a, b) => b.newestMs - a.newestMs);
  for (const [rank, { loopId, newestMs }] of refs.entries()) {
    // Refs go with their loop. Those whose loop is gone from .msw have only their own age and rank to go by.
    const owner = loops.find(owns(loopId));
    const isDue = owner ? old.includes(owner) : rank >= ALWAYS_KEPT && now - newestMs > KEPT_FOR_MS;
    if (isDue) await openWorkspace(root, loopId)?.discard();
  }
}
