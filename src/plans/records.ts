import * as z from "zod/mini";
import { type TaskRow, taskRowSchema } from "../types/plan";
import type { Task } from "./plan";

export const recordSchema = z.extend(taskRowSchema, {
  key: z.string(),
  updatedAt: z.string(),
  /** The id of the run that last worked on it, whose folder holds its `loops`. */
  run: z.optional(z.string()),
  /** A tick or summary that was there when the task ended unfinished. It is the agent's word, and does not count. */
  rejectedMark: z.nullable(z.string()),
});
export type TaskRecord = z.infer<typeof recordSchema>;

/** Finds a task's record, however the plan has been edited since. */
export function indexRecords(records: readonly TaskRecord[]): (task: Task) => TaskRecord | undefined {
  const byKey = new Map(records.map((record) => [record.key, record]));
  const byId = new Map(records.map((record) => [record.id, record]));
  return (task) => byKey.get(task.key) ?? byId.get(task.id);
}

export function blankRow({ id, title }: Task): TaskRow {
  return {
    id,
    title,
    status: "open",
    loops: [],
    iterations: 0,
    durationMs: 0,
    usage: null,
    tests: null,
    commit: null,
    summary: "",
  };
}
