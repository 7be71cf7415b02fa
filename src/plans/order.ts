import { RalphError } from "../types/ralph-error";
import type { Task } from "./plan";

/** Keeps the given order, except that no task comes before one that it depends on. Refuses a cycle. */
export function inDependencyOrder(tasks: Task[]): Task[] {
  const waiting = new Map(tasks.map((task) => [task.id, task]));
  if (waiting.size < tasks.length) return tasks; // The loader refuses a repeated id by name.
  const places = new Map(tasks.map((task, index) => [task, index]));
  const blockerOf = (task: Task): Task | undefined => waiting.get(task.dependsOn.find((id) => waiting.has(id)) ?? "");
  const blockedBy = new Map<Task, Task[]>();
  const ordered: Task[] = [];

  /** Places a task if it is free, and then those that waited for it. */
  function place(first: Task, { despiteBlockers = false } = {}): void {
    const due = [first];
    for (let task = due.pop(); task; task = due.pop()) {
      if (!waiting.has(task.id)) continue;
      const blocker = despiteBlockers && task === first ? undefined : blockerOf(task);
      if (blocker) {
        (blockedBy.get(blocker) ?? blockedBy.set(blocker, []).get(blocker))?.push(task);
        continue;
      }
      ordered.push(task);
      waiting.delete(task.id);
      for (const freed of blockedBy.get(task) ?? []) due.push(freed);
      if (blockedBy.has(task)) due.sort((a, b) => (places.get(b) ?? 0) - (places.get(a) ?? 0));
    }
  }

  for (const task of tasks) place(task);
  // A cycle through a task that is over stops nothing.
  for (const task of tasks)
    if (task.state !== "open" && task.state !== "needs_person") place(task, { despiteBlockers: true });
  if (waiting.size > 0) throw cycleError([...waiting.values()][0], blockerOf);
  return ordered;
}

function cycleError(start: Task | undefined, blockerOf: (task: Task) => Task | undefined): RalphError {
  const path = new Set<Task>();
  let task = start;
  for (; task && !path.has(task); task = blockerOf(task)) path.add(task);
  const ids = [...path].map(({ id }) => id);
  const cycle = task ? [...ids.slice(ids.indexOf(task.id)), task.id] : ids;
  return new RalphError(
    "invalid_options",
    `The tasks have a dependency cycle: ${cycle.join(" → ")}. Remove one of these dependencies.`,
  );
}
