import { existsSync } from "node:fs";
import { describeEnding } from "../core/announcements";
import type { Verdict } from "../core/budgets";
import { commandFor } from "../core/commands";
import { ended } from "../core/lifecycle";
import { checkpointUnsavedWork, endLoop, type Finished } from "../execution/finish";
import type { Loop } from "../execution/loop";
import { runOnEnd } from "../execution/notify";
import { ignoreLeftovers } from "../execution/own-files";
import { loopRef } from "../git/refs";
import { mswDir } from "../system/paths";
import { sentence } from "../text/text";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";

export interface Closed extends Finished {
  /** What happened and what to type next. */
  message: string;
}

/** Why a loop cannot go on, if something that it needs has been deleted. */
export function whatIsMissing({ store, workDir }: Loop): Verdict | null {
  const gone = [store.root, mswDir(store.root), store.statePath, workDir].find((path) => !existsSync(path));
  return gone === undefined ? null : { reason: "error", detail: `${gone} was deleted, so the loop has ended.` };
}

/** Ends the loop with `verdict`, unless it has ended. `known` stands in for a state that is lost. Never throws. */
export async function closeLoop(loop: Loop, known: RalphState, verdict: Verdict): Promise<Closed> {
  try {
    const { state, notices } = await endLoop(loop, verdict);
    if (state.id !== loop.id) throw new Error("Another loop has taken its name.");
    const goOn = state.end?.reason === "cancelled" ? `\nTo go on: ${commandFor(state, "resume")}` : "";
    return { state, notices, message: describeEnding(state) + goOn };
  } catch (error) {
    return closeWithoutState(loop, known, whatIsMissing(loop)?.detail ?? sentence(messageOf(error)));
  }
}

async function closeWithoutState(loop: Loop, known: RalphState, cause: string): Promise<Closed> {
  const { root } = loop.store;
  const refs = loopRef(loop.id);
  const kept =
    known.git && existsSync(root) ? ` Its checkpoints are safe in git. List them with: git for-each-ref ${refs}` : "";
  const state = ended({ ...known, active: true }, { reason: "error", detail: cause + kept }, Date.now());
  const steps = [
    () => ignoreLeftovers(root),
    () => checkpointUnsavedWork(loop, state),
    () => runOnEnd(loop.store, state),
  ];
  const notices: string[] = [];
  for (const step of existsSync(root) ? steps : []) {
    try {
      await step();
    } catch (error) {
      notices.push(`While ending: ${messageOf(error)}`);
    }
  }
  const goOn = loop.store.canResume() ? `\nOnce that is fixed: ${commandFor(state, "resume")}` : "";
  return { state, notices, message: cause + kept + goOn };
}
