/** Builders for sample plans. Each gives file contents, or files to spread into `repo({...})`. */

export const phaseFolder = (id: string) => `.planning/phases/${id.split("-")[0]}-work`;
export const planPath = (id: string) => `${phaseFolder(id)}/${id}-PLAN.md`;
export const summaryPath = (id: string) => `${phaseFolder(id)}/${id}-SUMMARY.md`;

export interface SamplePlan {
  objective?: string;
  dependsOn?: string[];
  files?: string[];
  wave?: number;
  /** More lines of front matter. */
  matter?: string;
  body?: string;
  /** True for a plain summary, or its text. */
  summary?: boolean | string;
}

export function summaryText(status = "complete") {
  return `---\nstatus: ${status}\n---\n\n# Summary\n\n## Self-Check: PASSED\n`;
}

export function planText(id: string, plan: SamplePlan = {}) {
  const matter = [
    `phase: ${id.split("-")[0]}-work`,
    `wave: ${plan.wave ?? (plan.dependsOn?.length ? 2 : 1)}`,
    `depends_on: ${JSON.stringify(plan.dependsOn ?? [])}`,
    `files_modified: ${JSON.stringify(plan.files ?? [])}`,
    ...(plan.matter ? [plan.matter] : []),
  ];
  const objective = `<objective>\n${plan.objective ?? `Build part ${id}`}\n</objective>`;
  return `---\n${matter.join("\n")}\n---\n\n${objective}\n\n${plan.body ?? ""}\n`;
}

export function stateText(phase = "1 of 2 (Work)", plan = "1 of 2 in current phase", status = "Ready to execute") {
  return `# Project State\n\n## Current Position\n\nPhase: ${phase}\nPlan: ${plan}\nStatus: ${status}\n\n## Notes\n- Café first\n`;
}

/** A `.planning` folder with these plans, by id, and a position at the first one's phase. */
export function gsdFiles(plans: Record<string, SamplePlan>): Record<string, string> {
  const ids = Object.keys(plans);
  const phases = [...new Set(ids.map((id) => id.split("-")[0] ?? ""))];
  const count = ids.filter((id) => id.startsWith(`${phases[0]}-`)).length;
  const files: Record<string, string> = {
    ".planning/STATE.md": stateText(
      `${Number(phases[0])} of ${phases.length} (Work)`,
      `1 of ${count} in current phase`,
    ),
    ".planning/ROADMAP.md": `# Roadmap\n\n${phases.map((phase) => `- [ ] **Phase ${phase}: Work**\n`).join("")}`,
  };
  for (const [id, plan] of Object.entries(plans)) {
    files[planPath(id)] = planText(id, plan);
    if (plan.summary) files[summaryPath(id)] = plan.summary === true ? summaryText() : plan.summary;
  }
  return files;
}

export function checklistText(...titles: string[]) {
  return `# Plan\n\n${titles.map((title) => `- [ ] ${title}\n`).join("")}`;
}

/** Stories are numbered US-001 and up, and have that priority, unless they say otherwise. */
export function prdText(...stories: Record<string, unknown>[]) {
  const userStories = stories.map((story, index) => ({
    id: `US-${String(index + 1).padStart(3, "0")}`,
    title: `Story ${index + 1}`,
    priority: index + 1,
    passes: false,
    ...story,
  }));
  return JSON.stringify(
    { project: "Shop", branchName: "ralph/shop", description: "A small shop", userStories },
    null,
    2,
  );
}
