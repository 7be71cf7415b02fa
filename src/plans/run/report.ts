import { existsSync } from "node:fs";
import { ended } from "../../core/lifecycle";
import { nextSteps } from "../../core/next-steps";
import { buildEscalation, saveEscalation } from "../../execution/escalation";
import { readRecords } from "../../execution/records";
import { escalationsDir, relativePath } from "../../system/paths";
import { shellQuote } from "../../text/text";
import type { Failure, PlanRun } from "./context";

/**
 * Writes a task's report again, with next steps for the plan: a task's own loop cannot be resumed, and its limit is
 * not the plan's. Gives the path, relative to the project's root.
 */
export function writeTaskReport({ home, ledger }: PlanRun, { verdict, last }: Failure): string | null {
  if (!last?.state.end || verdict.reason === "cancelled") return null;
  const { root } = home.store;
  const { loop, state } = last;
  const end = { ...last.state.end, ...verdict };
  const report = buildEscalation({ ...state, end }, end, readRecords(loop.dir));
  const plan = ended({ ...ledger.state, deniedTools: state.deniedTools }, verdict, Date.now());
  const inPlace = (command: string): string =>
    loop.workDir === root || !existsSync(loop.workDir)
      ? command
      : `(cd ${shellQuote(relativePath(root, loop.workDir))} && ${command})`;
  const others = report.nextSteps.slice(1).map(({ why, command }) => ({ why, command: inPlace(command) }));
  const steps = [...nextSteps(plan, null).slice(0, 1), ...others];
  return relativePath(root, saveEscalation({ ...report, nextSteps: steps }, escalationsDir(root)));
}
