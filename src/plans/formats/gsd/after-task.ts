import { existsSync } from "node:fs";
import { join } from "node:path";
import { relativePath } from "../../../system/paths";
import { messageOf } from "../../../types/ralph-error";
import type { Aftermath, GsdDetails, Objection, PlanSource, Task } from "../../plan";
import { editLines } from "./edit-lines";
import { gsdCommand } from "./install";
import { missingFileNotices, unplannedNotices } from "./notices";
import { canonical, compareNumbers } from "./numbers";
import { readPosition, type Target, withPosition } from "./position";
import { readProject } from "./project";
import { advanceWithGsd } from "./state-tool";
import { readSummary } from "./summary";

export function summaryObjections({ summaryFiles }: GsdDetails, workDir: string): Objection[] {
  const summary = readSummary(summaryFiles.map((file) => join(workDir, file)));
  if (!summary)
    return [{ message: `${summaryFiles[0]} does not exist. Write the plan's summary there.`, blocked: false }];
  const file = relativePath(workDir, summary.path);
  if (summary.verdict === "done") return [];
  if (summary.verdict !== "failed") return [{ message: `${file} says "status: ${summary.verdict}".`, blocked: true }];
  return [{ message: `${file} says that its self-check failed. Fix what it found, then check again.`, blocked: false }];
}

/** Moves the position on within the task's phase. To close the phase is left to GSD, after it has been verified. */
export async function afterGsdTask(source: PlanSource, details: GsdDetails): Promise<Aftermath> {
  const { phase } = details;
  const state = join(source.path, "STATE.md");
  const aftermath: Aftermath = { changedFiles: [], notices: [] };
  try {
    aftermath.notices.push(...missingFileNotices(source.root, details));
    const project = readProject(source);
    const plans = project.tasks
      .filter((task) => task.gsd?.phase === phase && task.state !== "superseded")
      .sort((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
    const name =
      project.roadmap.get(canonical(phase))?.name || project.phases.find(({ number }) => number === phase)?.name;
    const target = targetOf(plans, { phase, phaseName: name ?? "" });
    if (target.done === target.total) {
      const verify = gsdCommand(source.root, "verify-work", phase);
      aftermath.notices.push(`Every plan of phase ${canonical(phase)} is done. Verify it with ${verify}.`);
      aftermath.notices.push(...unplannedNotices(source.root, project));
    }
    // To move past a phase with open plans would turn them into old gaps.
    const passesOpenWork = project.tasks.some(
      (task) =>
        ["open", "held", "needs_person"].includes(task.state) && compareNumbers(task.gsd?.phase ?? "", phase) < 0,
    );
    if (passesOpenWork || !existsSync(state)) return aftermath;
    const changed = await editLines(state, (lines) => advance({ root: source.root, lines, target, plans }));
    if (changed) aftermath.changedFiles.push(relativePath(source.root, state));
  } catch (error) {
    // The position is only a hint, and must not undo a finished task.
    aftermath.notices.push(`The position in STATE.md was not updated. ${messageOf(error)}`);
  }
  return aftermath;
}

function targetOf(plans: Task[], phase: Pick<Target, "phase" | "phaseName">): Target {
  const next = plans.findIndex(({ state }) => state !== "done");
  const done = plans.filter(({ state }) => state === "done").length;
  return { ...phase, plan: next < 0 ? plans.length : next + 1, done, total: plans.length };
}

/** GSD's tool takes one step within a phase. Whatever is left, such as a move to a new phase, is written directly. */
async function advance(request: Parameters<typeof advanceWithGsd>[0]): Promise<string[]> {
  const { lines, target } = request;
  const isBehind = withPosition(lines, target).some((line, index) => line !== lines[index]);
  if (!isBehind) return lines;
  const samePhase = canonical(readPosition(lines.join("\n"))?.phase ?? "") === canonical(target.phase);
  return withPosition(samePhase ? await advanceWithGsd(request) : lines, target);
}
