import { randomBytes } from "node:crypto";
import { isoTime } from "../core/lifecycle";
import { processIdentity } from "../system/process-table";
import type { Check } from "../types/checks";
import type { Settings } from "../types/settings";
import { type Conversation, type RalphState, stateSchema, type TaskContext } from "../types/state";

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
