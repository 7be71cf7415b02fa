import type { Task } from "./plan";
import type { TaskRecord } from "./records";
import { type Selection, type Standing, standingsOf } from "./standing";

export type NextStep =
  | { kind: "start"; tasks: Task[] }
  /** Nothing more can start until a running task ends. */
  | { kind: "wait" }
  | { kind: "needs_person"; task: Task; reason: string }
  /** `unfinished` holds the skipped, halted and held tasks. Only when it is empty has the run succeeded. */
  | { kind: "finished"; unfinished: Standing[] };

export interface Schedule {
  /** Every task, in order. */
  standings: Standing[];
  next: NextStep;
}

const PENDING: ReadonlySet<Standing["state"]> = new Set(["open", "running", "needs_person"]);
const UNFINISHED: ReadonlySet<Standing["state"]> = new Set(["skipped", "halted", "held"]);

/** What may run now. Pure. Throws `not_found` when --start-from or --only names no task. */
export function schedule(
  plan: { tasks: readonly Task[] },
  progress: { tasks: readonly TaskRecord[] },
  options: Selection & { parallel?: number } = {},
): Schedule {
  const standings = standingsOf(plan.tasks, progress.tasks, options);
  const pending = standings.filter(({ state }) => PENDING.has(state));
  // Counted from the caller's list, since the user may have deleted a running task from the plan.
  const runningCount = options.running?.length ?? 0;
  const lostTrack = pending.filter(({ state }) => state === "running").length < runningCount;
  const tasks = lostTrack ? [] : startable(pending, (options.parallel ?? 1) - runningCount);
  if (tasks.length > 0) return { standings, next: { kind: "start", tasks } };
  if (runningCount > 0) return { standings, next: { kind: "wait" } };
  const [first] = pending;
  if (first) return { standings, next: { kind: "needs_person", task: first.task, reason: first.reason ?? "" } };
  return { standings, next: { kind: "finished", unfinished: standings.filter(({ state }) => UNFINISHED.has(state)) } };
}

function startable(pending: Standing[], slots: number): Task[] {
  const active = pending.filter(({ state }) => state === "running").map(({ task }) => task);
  const chosen: Task[] = [];
  const earlier = new Set<string>();
  let lowestWave = Number.POSITIVE_INFINITY;
  for (const { task, state } of pending) {
    if (chosen.length >= slots || state === "needs_person") break;
    const waits = task.gsd?.statesDependencies
      ? task.dependsOn.some((id) => earlier.has(id))
      : earlier.size > 0 && (task.gsd?.wave ?? Number.POSITIVE_INFINITY) > lowestWave;
    if (state === "open" && !waits && [...active, ...chosen].every((other) => mayRunTogether(task, other))) {
      chosen.push(task);
    }
    // Nothing passes a task that must run alone, and no phase starts before the last one has ended.
    if (runsAlone(task) || pending[earlier.size + 1]?.task.gsd?.phase !== task.gsd?.phase) break;
    earlier.add(task.id);
    lowestWave = Math.min(lowestWave, task.gsd?.wave ?? 0);
  }
  return chosen;
}

function runsAlone({ gsd }: Task): boolean {
  return gsd === null || (!gsd.statesDependencies && gsd.wave === null);
}

function mayRunTogether(a: Task, b: Task): boolean {
  if (runsAlone(a) || runsAlone(b) || a.gsd?.phase !== b.gsd?.phase) return false;
  const theirs = b.filesModified.map(reachOf);
  return !a.filesModified
    .map(reachOf)
    .some((mine) => theirs.some((one) => one.startsWith(mine) || mine.startsWith(one)));
}

/** A prefix of all that an entry may touch, be it a file, a folder or a pattern. Some file systems ignore case. */
function reachOf(entry: string): string {
  const path = entry.toLowerCase();
  const wildcard = path.search(/[*?{]/);
  return wildcard >= 0 ? path.slice(0, wildcard) : `${path.replace(/\/$/, "")}/`;
}
