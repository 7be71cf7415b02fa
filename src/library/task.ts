import * as z from "zod/mini";
import { openWorkspace, type Workspace } from "../git/workspace";
import { safeName } from "../text/text";
import { RalphError } from "../types/ralph-error";
import { checked } from "./input";
import type { IterationTask } from "./types/data";

const items = z.nullish(z.union([z.string(), z.array(z.string())], "expected a list of texts"));

export const taskSchema = z.object({
  taskId: z.string(),
  description: z.string(),
  requirements: items,
  targetFiles: items,
  hints: items,
});

/** The task's folder under `.msw/loops`, its name for the CLI, and its place under `refs/ralph`. */
export function loopNameOf(taskId: string): string {
  return `task-${safeName(checked("taskId", z.string(), taskId))}`;
}

export function taskPrompt(task: Partial<IterationTask>): string {
  const lists = Object.entries({ Requirements: task.requirements, "Target files": task.targetFiles, Hints: task.hints })
    .map(([title, list]) => ({ title, lines: [list || []].flat().map((item) => `- ${item}`) }))
    .filter(({ lines }) => lines.length > 0)
    .map(({ title, lines }) => [`${title}:`, ...lines].join("\n"));
  return [task.description ?? "", ...lists].join("\n\n").trim();
}

export function requireWorkspace(root: string, name: string): Workspace {
  const workspace = openWorkspace(root, name);
  if (workspace) return workspace;
  throw new RalphError("not_a_repository", `${root} is not in a git repository. Check the path, or run "git init".`);
}
