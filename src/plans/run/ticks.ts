import { listSome } from "../../core/text";
import { readProgress, rejectMarks, tasksAsTheyAreNow } from "../progress";
import { indexRecords } from "../records";
import type { Job } from "./context";

/**
 * Deals with the other tasks that were ticked while an agent was at work. A user has no cause to tick the task that
 * is running, so when that one is ticked too, they are all the agent's word and do not count.
 */
export function weighNewTicks({ plan, task, emit }: Job): void {
  if (task.gsd) return;
  const wasOpen = new Set(plan.tasks.filter(({ state }) => state === "open").map(({ id }) => id));
  const ticked = tasksAsTheyAreNow(plan).filter(({ id, state }) => state === "done" && wasOpen.has(id));
  const recordOf = indexRecords(readProgress(plan).tasks);
  const others = ticked.filter((other) => other.id !== task.id && recordOf(other)?.status !== "done");
  if (others.length === 0) return;
  const byAgent = ticked.some(({ id }) => id === task.id);
  if (byAgent) rejectMarks(plan, others);
  const ids = listSome(
    others.map(({ id }) => id),
    10,
  );
  const text = byAgent
    ? `Ticked along with this task, so by its agent, and still to run: ${ids}.`
    : `Ticked while this task ran, and so counted as done: ${ids}. If that was not you, take the tick away.`;
  emit({ type: "warning", text });
}
