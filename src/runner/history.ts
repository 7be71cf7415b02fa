import { describeEnding } from "../core/announcements";
import { elapsedMs, isoTime } from "../core/lifecycle";
import { conditionOf, type FoundLoop, hasLiveProcess } from "../execution/catalog";
import { readRecord } from "../execution/records";
import { waitUntil } from "../system/wait";
import type { RalphState } from "../types/state";
import { hasInbox } from "./control";
import { eventReader } from "./event-log";
import { type LoggedEvent, stamped } from "./events";

type OnEvent = (event: LoggedEvent) => void;

/** Passes on a loop's events from the first. With `follow`, it goes on for as long as there may be more. */
export async function readHistory(
  found: FoundLoop,
  { follow, signal }: { follow: boolean; signal?: AbortSignal },
  onEvent: OnEvent,
): Promise<void> {
  const dir = found.store.dirOf(found.state);
  const readMore = hasInbox(found.state) ? eventReader(dir, onEvent) : recordReader(dir, onEvent);
  let { state } = found;
  await waitUntil(() => {
    const current = found.store.load();
    if (current?.id !== state.id) return true;
    state = current;
    // Asked before reading, so that what is written last is not missed.
    const mayGoOn = hasInbox(state) ? hasLiveProcess(state) : /running|paused/.test(conditionOf(state).kind);
    readMore(state);
    return !follow || !mayGoOn;
  }, signal);
  const { kind, detail } = conditionOf(state);
  if (kind === "interrupted") onEvent(stamped({ type: "warning", text: `Interrupted. ${detail}` }));
}

/** A loop in Claude Code or in a program keeps no log, so its events are made from its records. */
function recordReader(dir: string, onEvent: OnEvent): (state: RalphState) => void {
  let shown = -1;
  return (state) => {
    const { name, id, maxIterations, end, usage } = state;
    if (shown < 0) {
      const started = stamped({
        type: "started",
        name,
        id,
        pid: state.process?.pid ?? null,
        resumed: false,
        notices: [],
      });
      onEvent({ ...started, at: state.startedAt });
    }
    for (shown = Math.max(shown, 0); shown < state.iteration; shown++) {
      const record = readRecord(dir, shown + 1);
      if (!record) continue;
      const at = isoTime(Date.parse(record.startedAt) + record.durationMs);
      onEvent({ ...stamped({ type: "iteration", iteration: record.iteration, maxIterations, record }), at });
    }
    if (!end) return;
    const totals = { iterations: state.iteration, elapsedMs: elapsedMs(state, Date.now()), usage };
    onEvent({
      ...stamped({ type: "ended", reason: end.reason, message: describeEnding(state), ...totals }),
      at: end.at,
    });
  };
}
