import { withGuidanceNotes } from "../core/guidance-notes";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import type { SettleControls } from "./examine";
import { guidanceLogPath, type Loop } from "./loop";
import { readRecentRecords, writeRecord } from "./records";

const TURNS_DESCRIBED = 3;
const QUERIED_KEPT = 500;

interface Advised {
  state: RalphState;
  record: IterationRecord;
  notices: string[];
}

/** Looks up an error that will not go away. Null when there is none. */
export async function advise(
  loop: Loop,
  { state, record }: Omit<Advised, "notices">,
  controls: SettleControls,
): Promise<Advised | null> {
  if (!state.settings.guidance || !state.errors.some((error) => error.seen >= 2)) return null;
  controls.onPhase?.("guidance");
  const { seekGuidance } = await import("../guidance");
  const timeLeft = (controls.deadline ?? Infinity) - Date.now();
  const { note, queried, memory, notices } = await seekGuidance({
    root: loop.workDir,
    settings: {
      ...state.settings,
      guidanceTimeoutMs: Math.max(1, Math.min(state.settings.guidanceTimeoutMs, timeLeft)),
    },
    task: state.prompt,
    errors: state.errors,
    tried: () => readRecentRecords(loop.dir, state.iteration, TURNS_DESCRIBED).map(({ summary }) => summary),
    queried: state.queriedErrors,
    memory: state.guidanceMemory,
    logPath: guidanceLogPath(loop),
    signal: controls.signal,
  });
  const advised = loop.store.change((current) => {
    if (current.id !== state.id) return current;
    const queriedErrors = [...new Set([...current.queriedErrors, ...(queried ? [queried] : [])])].slice(-QUERIED_KEPT);
    const remembering = { ...current, queriedErrors, guidanceMemory: memory };
    if (!note) return remembering;
    const others = current.guidanceNotes.filter(({ fingerprint }) => fingerprint !== note.fingerprint);
    return withGuidanceNotes(remembering, [note, ...others]);
  });
  if (note) writeRecord(loop.dir, { ...record, guidance: note });
  return { state: advised, record: { ...record, guidance: note }, notices };
}
