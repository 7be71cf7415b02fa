import { spentBudget } from "../core/budgets";
import { resumed } from "../core/lifecycle";
import { resumeCommand } from "../core/next-steps";
import { RalphError } from "../types/ralph-error";
import type { Settings } from "../types/settings";
import type { RalphState } from "../types/state";
import { withWorkTree } from "./claim";
import type { LoopStore } from "./loop-store";
import { thisProcess } from "./new-state";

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
