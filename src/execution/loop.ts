import { join } from "node:path";
import { openWorkspace, type Workspace } from "../git/workspace";
import { relativePath } from "../system/paths";
import type { RalphState } from "../types/state";
import type { CheckRunner } from "../types/turn";
import type { LoopStore } from "./loop-store";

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
