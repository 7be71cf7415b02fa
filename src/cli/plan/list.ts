import { loadPlan } from "../../plans/load";
import { readProgress } from "../../plans/progress";
import { schedule } from "../../plans/schedule";
import type { Selection } from "../../plans/standing";
import { relativePath } from "../../system/paths";
import { say, sayJson } from "../output";
import { tableLines } from "./table";

/** `ralph plan --list`. It writes no file and needs no agent. */
export function listTasks(request: { root: string; file?: string; selection: Selection; json?: boolean }): void {
  const plan = loadPlan(request.root, request.file);
  const { standings } = schedule(plan, readProgress(plan), request.selection);
  if (request.json) {
    const tasks = standings.map(({ task, state, reason, row }) => ({
      ...{ id: task.id, title: task.title, state, reason, dependsOn: task.dependsOn },
      ...{ phase: task.gsd?.phase ?? null, wave: task.gsd?.wave ?? null, filesModified: task.filesModified },
      ...{
        iterations: row.iterations,
        durationMs: row.durationMs,
        usage: row.usage,
        tests: row.tests,
        commit: row.commit,
      },
    }));
    const { format, position, warnings } = plan;
    sayJson({ version: 1, plan: relativePath(plan.root, plan.path), format, position, warnings, tasks });
    return;
  }
  const rows = standings.map(({ task, state }) => [
    task.id,
    state.replace("_", " "),
    task.dependsOn.join(", "),
    task.title,
  ]);
  for (const { text, tone } of tableLines(["Task", "State", "Depends on", "Title"], rows)) say(text, tone);
  // The warnings tell of the gaps.
  const reasons = standings.flatMap(({ task, state, reason }) =>
    reason && state !== "gap" ? `${task.id}: ${reason}` : [],
  );
  for (const text of [...reasons, ...plan.warnings]) say(text, "yellow");
}
