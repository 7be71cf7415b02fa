import { type Advance, advance } from "../core/advance";
import { isRunning } from "../core/lifecycle";
import type { Diff } from "../types/git";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import { advise } from "./advise";
import { examine, type SettleControls } from "./examine";
import { conclude } from "./finish";
import type { Loop } from "./loop";
import { writeRecord } from "./records";

export type Settled =
  | {
      kind: "continue" | "paused" | "ended";
      state: RalphState;
      record: IterationRecord;
      diff: Diff | null;
      /** For the user. */
      notices: string[];
    }
  /** The signal was aborted, or the loop was cancelled or replaced meanwhile. The turn was not counted. */
  | { kind: "dropped"; state: RalphState };

/**
 * What happens after every turn, under every driver: snapshot, checks, errors, decide; then guidance, or the ending.
 * Slow work is done first and the state is read again under the lock, so a cancel that came in between wins.
 */
export async function settle(loop: Loop, turn: Turn, controls: SettleControls = {}): Promise<Settled> {
  const before = loop.store.require();
  if (!before.active || before.id !== loop.id) return { kind: "dropped", state: before };
  loop.store.assertTrusted(before);

  const findings = await examine(loop, before, turn, controls);
  const late = await controls.lastLook?.();

  let step = null as Advance | null;
  const saved = loop.store.change((current) => {
    const sameTurn = current.active && current.id === before.id && current.iteration === before.iteration;
    if (!sameTurn || controls.signal?.aborted) return current;
    step = advance(current, {
      turn: { ...turn, ...late },
      findings,
      holdOpen: turn.holdOpen?.() ?? false,
      now: Date.now(),
    });
    writeRecord(loop.dir, step.record);
    return controls.onCounted?.(step.state) ?? step.state;
  });
  if (!step) return { kind: "dropped", state: saved };

  const { decision, record, notices } = step;
  const diff = findings.tree?.diff ?? null;
  if (decision.kind === "end") {
    const end = await conclude(loop, saved);
    return { kind: "ended", state: end.state, record, diff, notices: [...notices, ...end.notices] };
  }
  const advised = decision.kind === "continue" ? await advise(loop, { state: saved, record }, controls) : null;
  const state = advised?.state ?? saved;
  const kind = !state.active || state.id !== loop.id ? "ended" : isRunning(state) ? "continue" : "paused";
  return { kind, state, record: advised?.record ?? record, diff, notices: [...notices, ...(advised?.notices ?? [])] };
}
