import { git } from "../git/client";
import { RALPH_IDENTITY } from "../git/identity";
import { loopRef, readLoopRef } from "../git/refs";
import { loopNameOf } from "./task";

/** An iteration of a task. Its refs outlive the process, the `.msw` folder and a rewritten branch. */
export interface IterationAddress {
  root: string;
  taskId: string;
  iteration: number;
}

export interface IterationCommits {
  commit: string;
  /** What a rollback restores. Unlike a commit of the loop's, it holds the user's uncommitted files too. */
  files: string;
}

const labelOf = (iteration: number, which: keyof IterationCommits): string =>
  which === "commit" ? String(iteration) : `files-${iteration}`;

export async function saveIterationRefs(at: IterationAddress, commits: IterationCommits): Promise<void> {
  const updates = (["commit", "files"] as const).map(
    (which) => `update ${loopRef(loopNameOf(at.taskId), labelOf(at.iteration, which))} ${commits[which]}\n`,
  );
  await git({ cwd: at.root, args: ["update-ref", "--stdin"], input: updates.join(""), env: RALPH_IDENTITY });
}

export function readIterationRef(at: IterationAddress, which: keyof IterationCommits): string | null {
  return readLoopRef(at.root, loopNameOf(at.taskId), labelOf(at.iteration, which));
}
