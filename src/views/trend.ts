import type { FoundLoop } from "../execution/catalog";
import { readRecentRecords } from "../execution/records";
import { partsOf } from "./parts";

/** The errors left by each of the last `count` iterations, oldest first. It reads no more than those. */
export function recentErrorCounts(found: FoundLoop, count: number): number[] {
  const recentTasks = found.state.tasks.filter(({ loops }) => loops.length > 0).slice(-count);
  const counts: number[] = [];
  for (const { dir, state } of partsOf(found, recentTasks).toReversed()) {
    const records = readRecentRecords(dir, state.iteration, count - counts.length);
    counts.unshift(...records.map(({ errorCount }) => errorCount));
  }
  return counts;
}
