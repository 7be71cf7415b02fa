import type { Verdict } from "../../core/budgets";
import { ended } from "../../core/lifecycle";
import { conclude } from "../../execution/finish";
import { relativePath } from "../../system/paths";
import { listSome, plural } from "../../text/text";
import type { RalphState } from "../../types/state";
import type { NextStep } from "../schedule";
import type { Standing } from "../standing";
import type { Failure, PlanRun } from "./context";
import { shownRows } from "./ledger";
import { writeTaskReport } from "./report";

/** How a plan ends that has nothing left to run. */
export function verdictOn(
  next: Extract<NextStep, { kind: "needs_person" | "finished" }>,
  { standings, failures, run }: { standings: Standing[]; failures: Map<string, Failure>; run: PlanRun },
): Verdict {
  if (next.kind === "needs_person") {
    const { task, reason } = next;
    return {
      reason: "blocked",
      detail: `Task ${task.id} needs a person. ${reason} Do it by hand or with GSD, so that it has its summary.`,
    };
  }
  const rows = shownRows(standings);
  const done = `${rows.filter(({ status }) => status === "done").length} of ${plural(rows.length, "task")} done`;
  if (next.unfinished.length === 0) {
    return {
      reason: "complete",
      detail: run.ledger.state.iteration > 0 ? `Finished: ${done}.` : `Nothing to run: ${done}.`,
    };
  }
  const left = listSome(
    next.unfinished.map(({ task, state }) => `${task.id} (${state})`),
    10,
  );
  const why = next.unfinished.find(({ state }) => state === "halted");
  const [failure] = failures.values();
  return {
    reason: failure?.verdict.reason ?? "blocked",
    detail: `${done}. Left: ${left}.${why ? ` ${why.task.id}: ${why.reason}` : ""}`,
  };
}

export interface PlanEnding {
  verdict: Verdict;
  /** Null when the plan can no longer be read. */
  standings: Standing[] | null;
  failures: Map<string, Failure>;
}

/** Shows the table, and ends the plan's own loop with the report of the task that stopped it. */
export async function endPlan(run: PlanRun, { verdict, standings, failures }: PlanEnding): Promise<void> {
  const { home, emit } = run;
  run.emit({ type: "tasks", rows: standings ? shownRows(standings) : run.ledger.state.tasks });
  nameKeptWorktrees(run, failures);
  if (!run.ledger.state.active) return;
  // The task that brought the plan's ending about is the one to read up on.
  const isCause = (failure: Failure): number => Number(failure.verdict === verdict);
  const ranked = [...failures.values()].sort((a, b) => isCause(b) - isCause(a));
  const deniedTools = ranked[0]?.last?.state.deniedTools ?? [];
  const reports = ranked.flatMap((failure) => writeTaskReport(run, failure) ?? []);
  const reportPath = (verdict.reason !== "cancelled" && reports[0]) || null;
  const state = home.store.change((current): RalphState => {
    const over = ended({ ...current, deniedTools }, verdict, Date.now());
    return { ...over, end: over.end && { ...over.end, reportPath } };
  });
  const { notices } = await conclude(home, state, { unsavedWork: true });
  for (const text of notices) emit({ type: "warning", text });
}

function nameKeptWorktrees({ home, emit, ledger }: PlanRun, failures: Map<string, Failure>): void {
  for (const { id, status } of ledger.state.tasks) {
    const workDir = failures.get(id)?.last?.loop.workDir;
    if (!workDir || workDir === home.workDir || status === "skipped") continue;
    const text = `Its work is kept in ${relativePath(home.store.root, workDir)}, where the next run goes on with it.`;
    emit({ type: "notice", text, task: id });
  }
}
