import { realpathSync } from "node:fs";
import { oneLine } from "../text/text";
import { RalphError } from "../types/ralph-error";

/** The tasks of this process, by project. Two at once in one work tree would commit and test each other's files. */
const lines = new Map<string, Map<string, Promise<void>>>();

export interface Place {
  /** Settles once every task that came earlier has left. Null when there is none. */
  ready: Promise<unknown> | null;
  leave(): void;
}

export function joinQueue(root: string, taskId: string): Place {
  const project = realpathSync(root);
  const line = lines.get(project) ?? new Map<string, Promise<void>>();
  if (line.has(taskId)) {
    throw new RalphError(
      "already_running",
      `Task "${oneLine(taskId, 80)}" is already running. Wait for it, or abort it.`,
    );
  }
  const ready = line.size > 0 ? Promise.all(line.values()) : null;
  let release = (): void => {};
  const left = new Promise<void>((resolve) => {
    release = resolve;
  });
  lines.set(project, line.set(taskId, left));
  return {
    ready,
    leave: () => {
      line.delete(taskId);
      if (line.size === 0) lines.delete(project);
      release();
    },
  };
}
