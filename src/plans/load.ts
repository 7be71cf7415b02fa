import { resolve } from "node:path";
import { RalphError } from "../types/ralph-error";
import { checklistFormat } from "./formats/checklist";
import { gsdFormat, planningDir } from "./formats/gsd";
import { prdFormat } from "./formats/prd";
import type { Plan, PlanFormat } from "./plan";

/** The first that recognises a path reads it. */
const FORMATS: readonly PlanFormat[] = [gsdFormat, prdFormat, checklistFormat];

/** Reads a plan afresh: `file`, relative to `root` or absolute, or else GSD's folder. Throws what is wrong with it. */
export function loadPlan(root: string, file?: string): Plan {
  const path = file === undefined ? planningDir(root) : resolve(root, file);
  const format = FORMATS.find((candidate) => candidate.recognises(path)) ?? checklistFormat;
  const contents = format.load({ root, path });
  const seen = new Set<string>();
  for (const { id } of contents.tasks) {
    if (seen.has(id.toLowerCase())) {
      throw new RalphError("invalid_options", `Two tasks in ${path} have the id ${id}. Give each its own.`);
    }
    seen.add(id.toLowerCase());
  }
  return { root, path, format: format.name, ...contents };
}
