import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readUserFile, unlessMissing } from "../../../system/files";
import { LIMITS } from "../../../text/units";
import { canonical, compareNumbers, PHASE } from "./numbers";

export interface PlanFile {
  id: string;
  /** Its number within the phase; empty for a bare PLAN.md. */
  number: string;
  /** Its name without the word PLAN, such as `03-02-slug`. */
  stem: string;
  path: string;
  /** Where its summary may be, the usual name first. */
  summaryPaths: string[];
}

export interface Phase {
  /** As its folder spells it. */
  number: string;
  name: string;
  plans: PlanFile[];
}

const PHASE_FOLDER = new RegExp(`^(?:[A-Za-z][A-Za-z0-9_]*-)?(${PHASE})(?:[-_ ](.*))?$`);
const NUMBERS = new RegExp(`^(?:[A-Za-z][A-Za-z0-9_]*-)??(${PHASE})(?:-(\\d{1,9}[A-Za-z]?))?(?:-|$)`);
const PLAN_NAME = /^(?:(.*)-)?PLAN(?:-(\d.*))?\.md$/i;
const NOT_A_PLAN = /-OUTLINE\.md$|-PLAN-REVIEW\.md$|\.pre-bounce\.md$|REPLAN|PLANNING|^\./;

export function isFolder(path: string): boolean {
  return unlessMissing(() => statSync(path).isDirectory()) ?? false;
}

/** Null when there is no such file. */
export function readIfPresent(path: string): string | null {
  if (!unlessMissing(() => statSync(path).isFile())) return null;
  return readUserFile(path, { what: "planning file", maxBytes: LIMITS.planBytes });
}

export function namesIn(folder: string): string[] {
  return (unlessMissing(() => readdirSync(folder)) ?? []).sort();
}

/** The live phases in order. Archives, quick tasks and other subfolders are never entered. */
export function scanPhases(planning: string): Phase[] {
  const phases = new Map<string, Phase>();
  for (const name of namesIn(join(planning, "phases"))) {
    const folder = join(planning, "phases", name);
    const [, number, slug = ""] = PHASE_FOLDER.exec(name) ?? [];
    if (number === undefined || !isFolder(folder)) continue;
    const phase = phases.get(canonical(number)) ?? { number, name: slug, plans: [] };
    const found = [folder, join(folder, "plans")].flatMap((place) => plansIn(place, number));
    // Beside numbered plans, a bare PLAN.md is an overview.
    const numbered = found.filter((plan) => plan.number !== "");
    phase.plans.push(...(numbered.length > 0 ? numbered : found));
    phases.set(canonical(number), phase);
  }
  return [...phases.values()].sort((a, b) => compareNumbers(a.number, b.number));
}

function plansIn(folder: string, phase: string): PlanFile[] {
  const names = namesIn(folder);
  const spelling = new Map(names.map((name) => [name.toLowerCase(), name]));
  const plans = names.flatMap((name) => {
    const match = NOT_A_PLAN.test(name) ? null : PLAN_NAME.exec(name);
    if (!match) return [];
    const [, before, after] = match;
    const stem = [before, after].filter(Boolean).join("-");
    const [, first = "", second] = NUMBERS.exec(stem) ?? [];
    const number = second !== undefined && canonical(first) === canonical(phase) ? second : first;
    const summary = `${[before, "SUMMARY", after].filter(Boolean).join("-")}.md`;
    return [{ name, stem, number, summary, id: `${phase}-${number || stem || "01"}` }];
  });
  const uses = new Map<string, number>();
  for (const { id } of plans.filter(({ stem }) => stem !== "")) uses.set(id, (uses.get(id) ?? 0) + 1);
  return plans.map(({ name, stem, number, summary, id }) => {
    // Two plans with one number go by their full names, and a short summary belongs to neither.
    const alone = (uses.get(id) ?? 1) === 1;
    const summaries = new Set(alone ? [summary, `${id}-SUMMARY.md`] : [summary]);
    // A phase's only plan may be named after the phase, and its summary after nothing.
    if (plans.length === 1 && canonical(stem) === canonical(phase)) summaries.add("SUMMARY.md");
    const summaryPaths = [...summaries].map((one) => join(folder, spelling.get(one.toLowerCase()) ?? one));
    return { id: alone ? id : stem, number, stem, path: join(folder, name), summaryPaths };
  });
}
