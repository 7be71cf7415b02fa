import type { Verdict } from "../core/budgets";
import { ended } from "../core/lifecycle";
import { escalationsDir, relativePath } from "../system/paths";
import { listSome } from "../text/text";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { editedUsersFiles } from "./branch-commit";
import { buildEscalation, saveEscalation } from "./escalation";
import type { Loop } from "./loop";
import { runOnEnd } from "./notify";
import { readRecords } from "./records";

export interface Finished {
  state: RalphState;
  /** For the user. */
  notices: string[];
}

/** Ends a loop from outside a settled turn: a cancel, a crash, a time-out. Ending one that has ended does nothing. */
export async function endLoop(loop: Loop, why: Verdict): Promise<Finished> {
  let endedHere = false;
  const state = loop.store.change((current) => {
    endedHere = current.active && current.id === loop.id;
    return endedHere ? ended(current, why, Date.now()) : current;
  });
  if (!endedHere || !loop.store.isTrusted(state)) return { state, notices: [] };
  return conclude(loop, state, { unsavedWork: true });
}

/** The one way out: checkpoint, report, notify. A step that fails is named, and the others still run. */
export async function conclude(loop: Loop, endedState: RalphState, { unsavedWork = false } = {}): Promise<Finished> {
  let state = endedState;
  const notices: string[] = [];
  const attempt = async (what: string, step: () => Promise<void> | void): Promise<void> => {
    try {
      await step();
    } catch (error) {
      notices.push(`Could not ${what}: ${messageOf(error)}`);
    }
  };
  const amend = (change: (current: RalphState) => RalphState): void => {
    state = change(state);
    loop.store.update((current) => (current.id === state.id && !current.active ? change(current) : current));
  };

  await attempt("save a last checkpoint", async () => {
    const lastCommit = unsavedWork ? await checkpointUnsavedWork(loop, state) : null;
    if (lastCommit) amend((current) => ({ ...current, git: current.git && { ...current.git, lastCommit } }));
  });
  await attempt("look for uncommitted work", async () => {
    const left = state.settings.commit ? await editedUsersFiles(loop, state.git) : [];
    if (left.length > 0)
      notices.push(`Changed but not committed, as you had uncommitted work in them: ${listSome(left, 10)}.`);
  });
  await attempt("write the report", () => {
    if (state.end?.reportPath) return; // A plan points to the report of its task.
    if (!state.end || state.end.reason === "complete" || state.end.reason === "cancelled") return;
    const { root } = loop.store;
    const path = saveEscalation(buildEscalation(state, state.end, readRecords(loop.dir)), escalationsDir(root));
    amend((current) => ({ ...current, end: current.end && { ...current.end, reportPath: relativePath(root, path) } }));
  });
  await attempt("run --on-end", () => runOnEnd(loop.store, state));
  return { state, notices };
}

/** Saves what a turn that was cut short has done so far, as the checkpoint `end`. */
export async function checkpointUnsavedWork({ workspace }: Loop, { git }: RalphState): Promise<string | null> {
  if (!workspace || !git) return null;
  const { tree } = await workspace.snapshot();
  if (tree === git.baseTree) return null;
  return workspace.checkpoint({ tree, label: "end", parent: git.lastCommit, message: "ralph: unfinished turn" });
}
