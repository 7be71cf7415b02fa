import { errorFrom } from "../errors/entries";
import { oneLine } from "../text/text";
import type { ReportedError } from "../types/errors";
import type { Checkpoints } from "../types/state";
import { readBaseline, usersFiles } from "./baseline";
import type { Loop } from "./loop";

export interface BranchCommit {
  commit: string | null;
  /** Why git or a commit hook refused. */
  errors: ReportedError[];
}

export const NO_BRANCH_COMMIT: BranchCommit = { commit: null, errors: [] };

export function commitMessage(heading: string, summary: string): string {
  const gist = oneLine(summary, 400);
  return gist === "" ? heading : `${heading}\n\n${gist}`;
}

/** Commits the agent's work on the branch: not what the user had uncommitted, and not what the checks wrote. */
export async function commitWork(
  loop: Loop,
  request: { git: Checkpoints | null; message: string; signal?: AbortSignal },
): Promise<BranchCommit> {
  if (!loop.workspace || !request.git) return NO_BRANCH_COMMIT;
  const exclude = [...usersFiles(loop), ...request.git.artifacts.map(({ path }) => path)];
  const result = await loop.workspace.commit({ message: request.message, exclude, signal: request.signal });
  if (result.kind === "nothing") return NO_BRANCH_COMMIT;
  if (result.kind === "committed") return { commit: result.commit, errors: [] };
  const error = errorFrom({ message: `The commit failed: ${result.output.trim().slice(-900)}` });
  return { commit: null, errors: [{ ...error, kind: "commit", source: "git commit" }] };
}

/** The user's uncommitted files that the agent has changed too: work that is in no commit of the loop. */
export async function editedUsersFiles(loop: Loop, git: Checkpoints | null): Promise<string[]> {
  const users = new Set(readBaseline(loop).uncommitted);
  if (!loop.workspace || !git || users.size === 0) return [];
  const changed = await loop.workspace.changedPaths(git.startTree, git.baseTree);
  return changed.map(({ path }) => path).filter((path) => users.has(path));
}
