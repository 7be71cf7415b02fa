import { describeLimits } from "../../core/announcements";
import type { Loop } from "../../execution/loop";
import { relativePath } from "../../system/paths";
import { listSome, oneLine, plural } from "../../text/text";
import type { RalphState } from "../../types/state";
import type { Plan } from "../plan";
import { readProgress } from "../progress";
import { schedule } from "../schedule";
import { findTask, type Selection, type Standing } from "../standing";
import { findEarlierLoop, findUsersFiles } from "./carry-over";
import { shownRows } from "./ledger";

/** The lines of the start message that are about the plan. */
export async function describePlan(run: {
  plan: Plan;
  selection: Selection;
  loop: Loop;
  state: RalphState;
}): Promise<string[]> {
  const { plan, selection, loop, state } = run;
  const { standings, next } = schedule(plan, readProgress(plan), selection);
  const rows = shownRows(standings);
  const done = rows.filter(({ status }) => status === "done").length;
  const task = next.kind === "start" ? next.tasks[0] : undefined;
  const earlier = task && findEarlierLoop(loop, plan, task);
  // Which files a killed agent changed is known only once its loop has been closed.
  const usersFiles = earlier?.state.active
    ? []
    : await findUsersFiles(loop.workspace, earlier && !earlier.inLane ? earlier : null);
  const attempts = `${plural(state.settings.attempts, "attempt")} at each task, counted as iterations`;
  return [
    `Plan: ${relativePath(plan.root, plan.path)}, ${done} of ${plural(rows.length, "task")} done`,
    `Limits: ${describeLimits(state)}; ${attempts}`,
    plan.position && `Position: ${oneLine(plan.position, 200)}`,
    task && `Next: ${task.id} ${task.title}`,
    ...plan.warnings,
    ...standings.map(({ task, state, reason }) => state === "done" && reason && `${task.id}: ${reason}`),
    describeUnmet(standings, selection),
    task && usersFiles.length > 0 && `Your uncommitted files are left out of the commits: ${listSome(usersFiles, 10)}.`,
    !loop.workspace && "Outside git, finished tasks are not committed.",
  ].filter((line) => typeof line === "string" && line !== "") as string[];
}

function describeUnmet(standings: Standing[], { only, startFrom }: Selection): string | null {
  const named = only ?? startFrom;
  if (named === undefined) return null;
  const { id, dependsOn } = findTask(
    standings.map(({ task }) => task),
    named,
  );
  const unmet = standings.filter(({ task, state }) => state === "passed_over" && dependsOn.includes(task.id));
  return unmet.length > 0
    ? `${id} depends on ${listSome(
        unmet.map(({ task }) => task.id),
        10,
      )}, not done here.`
    : null;
}
