import { spentBudget } from "../core/budgets";
import { resumed } from "../core/lifecycle";
import { resumeCommand, rollbackCommand } from "../core/next-steps";
import type { Workspace } from "../git/workspace";
import { listSome, oneLine, plural } from "../text/text";
import { RalphError } from "../types/ralph-error";
import type { Settings } from "../types/settings";
import type { RalphState } from "../types/state";
import { type Loop, thisProcess } from "./loop";
import { withWorkTree } from "./occupancy";
import type { LoopStore } from "./store";

export interface ResumeRequest {
  /** Settings to change, such as a higher limit. */
  changes?: Partial<Settings>;
  /** The conversation that takes a plugin loop over. */
  sessionId?: string;
}

/** Makes a held or unfinished loop run again, in this process or conversation. Refuses one with no budget left. */
export function resumeLoop(store: LoopStore, { changes = {}, sessionId }: ResumeRequest = {}): RalphState {
  const found = store.require();
  store.assertTrusted(found);
  return withWorkTree(store, found, () =>
    store.change((current) => {
      if (current.end?.reason === "complete") {
        throw new RalphError(
          "invalid_options",
          `That loop has finished. ${current.end.detail} Start a new one for more work.`,
        );
      }
      const now = Date.now();
      const driver = current.driver === "plugin" ? null : thisProcess();
      const next = { ...resumed(current, now), sessionId: sessionId ?? current.sessionId, process: driver };
      return withChanges(next, changes, now);
    }),
  );
}

/** The state with these settings changed. Refuses to leave it with no budget. */
export function withChanges(state: RalphState, changes: Partial<Settings>, now: number): RalphState {
  const { maxIterations = state.maxIterations, completionPromise: _, ...settings } = changes;
  const next = { ...state, maxIterations, settings: { ...state.settings, ...settings } };
  const spent = spentBudget(next, now);
  if (!spent) return next;
  throw new RalphError(
    "invalid_options",
    `${spent.detail} Limits count the whole loop, so raise it: ${resumeCommand(next, now)}`,
  );
}

export interface RolledBack {
  /** The checkpoint that holds the files as they were just before. */
  saved: { label: string; commit: string };
  filesChanged: number;
}

/** Saves the present files as a checkpoint, then restores those of `commit`. HEAD and the index are not touched. */
export async function restoreCheckpoint(workspace: Workspace, commit: string): Promise<RolledBack> {
  const { tree } = await workspace.snapshot();
  const undone = (await workspace.labels()).filter((label) => label.startsWith("undo-")).length;
  const label = `undo-${undone + 1}`;
  const saved = await workspace.checkpoint({ tree, label, parent: null, message: "ralph: before a rollback" });
  const { length } = await workspace.changedPaths(tree, commit);
  await workspace.restore({ from: tree, to: commit });
  return { saved: { label, commit: saved }, filesChanged: length };
}

/** Restores an iteration's files, or a saved state's. The loop must not be running. Gives the message for the user. */
export async function rollBack(
  loop: Loop,
  state: RalphState,
  target: string,
): Promise<RolledBack & { message: string }> {
  loop.store.assertTrusted(state);
  const { workspace } = loop;
  if (!workspace)
    throw new RalphError("not_a_repository", "This folder is not in a git repository, so it has no checkpoints.");
  const label = target.trim().replace(/^0+(?=\d)/, "");
  const labels = await workspace.labels();
  const commit = labels.includes(label) ? await workspace.resolve(label) : null;
  if (commit === null) {
    const saved = listSome(
      labels.filter((known) => !/^\d+$/.test(known)),
      5,
    );
    const choices = `Give an iteration from 0 (the start) to ${state.iteration}${saved && `, or one of: ${saved}`}.`;
    throw new RalphError(
      "not_found",
      `${label === "" ? "Roll back to where?" : `There is no checkpoint "${oneLine(label, 40)}".`} ${choices}`,
    );
  }
  const result = await restoreCheckpoint(workspace, commit);
  await startNextTurnFromHere(loop, `The user rolled the files back to checkpoint ${label}.`);
  const restored = label === "0" ? "the start" : /^\d/.test(label) ? `iteration ${label}` : label;
  const message = `Restored the files of ${restored} (${plural(result.filesChanged, "file")} changed). To undo: ${rollbackCommand(state, result.saved)}`;
  return { ...result, message };
}

/** The rollback is not the agent's work, and what was known about the files that it replaced no longer holds. */
async function startNextTurnFromHere(loop: Loop, note: string): Promise<void> {
  const snapshot = await loop.workspace?.snapshot();
  loop.store.update((state) => ({
    ...state,
    git: state.git && snapshot ? { ...state.git, baseTree: snapshot.tree, lastTurn: null } : state.git,
    errors: [],
    errorCount: 0,
    lastError: null,
    lastChecks: null,
    lastTurn: { fixedCount: 0, promiseRefused: false, objected: false, notes: [note] },
    stalls: { idleTurns: 0, sameErrorTurns: 0, deniedTurns: 0, errorSignature: null, visited: [] },
    conversation: { ...state.conversation, toolErrors: [] },
  }));
}
