import { oneLine } from "../../../text/text";
import { RalphError } from "../../../types/ralph-error";
import type { Task } from "../../plan";
import type { Phase, PlanFile } from "./files";
import { canonical, compareNumbers, PHASE } from "./numbers";

export type Resolution = { kind: "found"; id: string } | { kind: "dropped" | "unknown"; why: string };

const REFERENCE = new RegExp(`^(?:(${PHASE})-)?(\\d{1,9}[a-z]?)(?:[-\\s].*)?$`, "i");

/** Finds the plan that a `depends_on` item means, in any of its spellings. */
export function dependencyResolver(phases: Phase[]): (item: string, from: Phase, self: PlanFile) => Resolution {
  const known = new Map<string, { plan: PlanFile; phase: Phase }>();
  for (const phase of phases) {
    for (const plan of phase.plans) {
      known.set(`${canonical(phase.number)}-${canonical(plan.number || "1")}`, { plan, phase });
      known.set(`${phase.number}/${plan.stem.toLowerCase()}`, { plan, phase });
    }
  }
  const live = new Set(phases.map(({ number }) => canonical(number)));
  const folders = new Set(phases.map(({ number, name }) => `${number}-${name}`.toLowerCase()));
  return (item, from, self) => {
    const name = (item.trim().split("/").at(-1) ?? "")
      .toLowerCase()
      .replace(/\.md$/, "")
      .replace(/^plan[- ]|-plan(?=-|$)/, "");
    const [, phase, number] = REFERENCE.exec(name) ?? [];
    const byNumber = number && known.get(`${canonical(phase ?? from.number)}-${canonical(number)}`);
    const byName = known.get(`${from.number}/${name}`);
    const match = byName ?? byNumber;
    const quoted = `"${oneLine(item, 80)}"`;
    // In phase 2, "01-foundation" is the phase before, and not plan 02-01.
    const mayBePhase = phase === undefined && number !== undefined && compareNumbers(number, from.number) < 0;
    if (mayBePhase && ((!byName && folders.has(name)) || (match && match.plan === self)))
      return { kind: "dropped", why: `${quoted}, which is an earlier phase` };
    if (match && compareNumbers(match.phase.number, from.number) <= 0) return { kind: "found", id: match.plan.id };
    if (match) return { kind: "dropped", why: `${quoted}, which is in a later phase` };
    if (number === undefined) return { kind: "dropped", why: `${quoted}, which is not a plan's id` };
    const archived = phase !== undefined && !live.has(canonical(phase)) && compareNumbers(phase, from.number) < 0;
    const wholePhase = mayBePhase && live.has(canonical(number));
    if (archived || wholePhase) return { kind: "dropped", why: `${quoted}, which is in an earlier phase` };
    return { kind: "unknown", why: `${quoted}, and there is no such plan` };
  };
}

/** Keeps the given order, except that no task comes before one that it depends on. Refuses a cycle. */
export function inDependencyOrder(tasks: Task[]): Task[] {
  const waiting = new Map(tasks.map((task) => [task.id, task]));
  if (waiting.size < tasks.length) return tasks; // The loader refuses a repeated id by name.
  const ordered: Task[] = [];
  const blockerOf = (task: Task): Task | undefined => waiting.get(task.dependsOn.find((id) => waiting.has(id)) ?? "");
  while (waiting.size > 0) {
    const rest = [...waiting.values()];
    // A cycle through a plan that is over stops nothing.
    const next =
      rest.find((task) => !blockerOf(task)) ?? rest.find(({ state }) => state !== "open" && state !== "needs_person");
    if (!next) throw cycleError(rest[0], blockerOf);
    ordered.push(next);
    waiting.delete(next.id);
  }
  return ordered;
}

function cycleError(start: Task | undefined, blockerOf: (task: Task) => Task | undefined): RalphError {
  const path: Task[] = [];
  let task = start;
  for (; task && !path.includes(task); task = blockerOf(task)) path.push(task);
  const cycle = task ? [...path.slice(path.indexOf(task)), task] : path;
  const ids = cycle.map(({ id }) => id).join(" → ");
  return new RalphError("invalid_options", `The plans have a dependency cycle: ${ids}. Remove one from depends_on.`);
}
