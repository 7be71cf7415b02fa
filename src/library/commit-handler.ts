import * as z from "zod/mini";
import { restoreCheckpoint } from "../execution/rollback";
import { startTracking } from "../execution/tree";
import type { Workspace } from "../git/workspace";
import { oneLine } from "../text/text";
import { RalphError } from "../types/ralph-error";
import { checked, countFromZero, projectRoot } from "./input";
import { type IterationAddress, readIterationRef, saveIterationRefs } from "./iteration-refs";
import { loopNameOf, requireWorkspace } from "./task";
import type { IIterationCommitHandler, RollbackResult } from "./types/components";

/** Commits iterations, finds them again and goes back to them. */
export class IterationCommitHandler implements IIterationCommitHandler {
  readonly #root: string;

  constructor(projectPath: string) {
    this.#root = projectRoot(projectPath);
  }

  async commitIteration(taskId: string, iteration: number, message = ""): Promise<string> {
    const { at, workspace } = this.#open(taskId, iteration);
    const text = checked("message", z.string(), message).trim() || `ralph: iteration ${iteration}`;
    const outcome = await workspace.commit({ message: text, exclude: [] });
    if (outcome.kind === "failed") {
      throw new RalphError("git_failed", `The commit failed. Fix this and try again: ${outcome.output.slice(-2000)}`);
    }
    // A repository with no commit and no file has no HEAD to give.
    const commit = (await workspace.head()) ?? (await startTracking(workspace)).git.lastCommit;
    await saveIterationRefs(at, { commit, files: commit });
    return commit;
  }

  async rollbackToIteration(taskId: string, iteration: number): Promise<RollbackResult> {
    const { at, workspace } = this.#open(taskId, iteration);
    const files = readIterationRef(at, "files");
    if (files === null) {
      const what = `Task "${oneLine(taskId, 80)}" has no iteration ${iteration}`;
      throw new RalphError("not_found", `${what}. Name one that commitIteration or execute has made.`);
    }
    const { saved, filesChanged } = await restoreCheckpoint(workspace, files);
    return { savedCommit: saved.commit, filesChanged };
  }

  getIterationCommit(taskId: string, iteration: number): string | null {
    return readIterationRef({ root: this.#root, taskId, iteration }, "commit");
  }

  #open(taskId: string, iteration: number): { at: IterationAddress; workspace: Workspace } {
    const at = { root: this.#root, taskId, iteration: checked("iteration", countFromZero, iteration) };
    return { at, workspace: requireWorkspace(this.#root, loopNameOf(taskId)) };
  }
}

export function createIterationCommitHandler(projectPath: string): IterationCommitHandler {
  return new IterationCommitHandler(projectPath);
}
