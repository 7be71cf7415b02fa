import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { isoTime } from "../core/lifecycle";
import { openWorkspace, type Workspace } from "../git/workspace";
import { relativePath } from "../system/files";
import { processIdentity } from "../system/process-tree";
import type { Check } from "../types/errors";
import type { Settings } from "../types/settings";
import { type Conversation, type RalphState, stateSchema, type TaskContext } from "../types/state";
import type { CheckRunner } from "../types/turn";
import type { LoopStore } from "./store";

/** A loop and its adapters: what every step of the engine works on. */
export interface Loop {
  id: string;
  store: LoopStore;
  /** Its records and logs. */
  dir: string;
  /** Where the agent and the checks run. */
  workDir: string;
  /** Null outside git. */
  workspace: Workspace | null;
  /** Takes the place of the shell, for a driver whose checks are functions. */
  runChecks?: CheckRunner;
}

export function openLoop(store: LoopStore, state: RalphState): Loop {
  const workDir = state.workDir ?? store.root;
  return { id: state.id, store, dir: store.dirOf(state), workDir, workspace: openWorkspace(workDir, state.id) };
}

export const checkLogsDir = (loop: Loop): string => join(loop.dir, "checks");
export const guidanceLogPath = (loop: Loop): string => join(loop.dir, "guidance.md");

/** A path as the agent would write it. */
export function pathForAgent(loop: Loop, path: string): string {
  const relative = relativePath(loop.workDir, path);
  return relative.startsWith("..") ? path : relative;
}

export interface NewLoop {
  driver: RalphState["driver"];
  prompt: string;
  settings: Settings;
  /** From `newLoopId` by default. The tasks of a plan take ids that start with the plan's, and are pruned with it. */
  id?: string;
  /** The id by default. */
  name?: string;
  sessionId?: string;
  conversation?: Conversation;
  /** A worktree, where the agent does not work in the project root. */
  workDir?: string;
  taskContext?: TaskContext;
  checks?: Check[];
}

/** Sorts by time, such as `20261225-0930-4f2a`. */
export function newLoopId(): string {
  const [day, time] = isoTime(Date.now()).replace(/[-:]/g, "").split("T");
  return `${day}-${time?.slice(0, 4)}-${randomBytes(3).toString("hex")}`;
}

export function newState({ settings, id = newLoopId(), ...loop }: NewLoop): RalphState {
  const now = isoTime(Date.now());
  return stateSchema.parse({
    ...loop,
    active: true,
    id,
    name: loop.name ?? id,
    process: loop.driver === "plugin" ? null : thisProcess(),
    completionPromise: settings.completionPromise,
    iteration: 0,
    maxIterations: settings.maxIterations,
    startedAt: now,
    lastHeartbeat: now,
    settings,
    clock: { runningSince: now, turnStartedAt: now },
  });
}

export function thisProcess(): RalphState["process"] {
  return { pid: process.pid, identity: processIdentity(process.pid) ?? "" };
}
