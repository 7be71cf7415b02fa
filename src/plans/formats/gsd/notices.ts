import { existsSync } from "node:fs";
import { join } from "node:path";
import { listSome, oneLine } from "../../../text/text";
import type { GsdDetails, Task } from "../../plan";
import { gsdCommand } from "./install";
import type { Project } from "./project";
import { readSummary } from "./summary";

export function unplannedNotices(root: string, { unplanned }: Project): string[] {
  const [first] = unplanned;
  if (first === undefined) return [];
  const subject = unplanned.length === 1 ? `Phase ${first} has` : `Phases ${listSome(unplanned, 10)} have`;
  return [`${subject} no plans yet. Run ${gsdCommand(root, "plan-phase", first)}.`];
}

/** GSD's spot check of a summary. It is no objection, since agents often put a remark after the path. */
export function missingFileNotices(root: string, { summaryFiles }: GsdDetails): string[] {
  const created = readSummary(summaryFiles.map((file) => join(root, file)))?.created ?? [];
  return created
    .slice(0, 2)
    .filter((file) => !existsSync(join(root, file)))
    .map((file) => `The summary lists "${oneLine(file, 120)}" as created, but there is no such file. Check it.`);
}

/** What a user should know before a run. */
export function warningsFor(root: string, project: Project): string[] {
  const gaps = project.tasks
    .filter(({ state }) => state === "gap")
    .map(({ id, reason }) => `${id} is an old gap. ${reason} To run it, use --only ${id}.`);
  return [
    ...gaps,
    ...staleStart(project.tasks),
    ...wrongWaves(project.tasks),
    ...project.warnings,
    ...unplannedNotices(root, project),
  ];
}

function staleStart(tasks: Task[]): string[] {
  const open = tasks.findIndex(({ state }) => state === "open" || state === "needs_person");
  const [first, ...later] = open < 0 ? [] : tasks.slice(open);
  const done = later.find(({ state, gsd }) => state === "done" && gsd?.phase !== first?.gsd?.phase);
  if (!first || !done) return [];
  return [`${first.id} is open though ${done.id}, in a later phase, is done. If it is stale, use --start-from.`];
}

function wrongWaves(tasks: Task[]): string[] {
  const byId = new Map(tasks.map((task) => [task.id, task.gsd]));
  return tasks.flatMap(({ id, state, dependsOn, gsd }) => {
    if (state !== "open" || !gsd || gsd.wave === null) return [];
    const { phase, wave } = gsd;
    const later = dependsOn.find((other) => byId.get(other)?.phase === phase && (byId.get(other)?.wave ?? -1) >= wave);
    return later ? [`${id} is in wave ${wave} but depends on ${later}, so it runs after that plan.`] : [];
  });
}
