import { LIMITS } from "../core/limits";
import { listSome, oneLine } from "../core/text";
import { readUserFile } from "../system/files";
import { relativePath } from "../system/paths";
import type { PlanContents, PlanSource, Task } from "./plan";
import { assemblePrompt } from "./prompt";

/** A task of a plan that is one file and runs in order. */
export interface Entry {
  id: string;
  key: string;
  title: string;
  done: boolean;
  /** All that the plan says of this task. */
  body: string;
  /** What the plan says besides its tasks. */
  background(): string;
}

export const TITLE_LENGTH = 200;

export function readPlanFile(path: string): string {
  return readUserFile(path, { what: "plan", maxBytes: LIMITS.planBytes });
}

export function singleFilePlan(source: PlanSource, entries: Entry[], warnings: string[]): PlanContents {
  const name = relativePath(source.root, source.path);
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  return {
    tasks: entries.map(toTask),
    warnings,
    position: null,
    // The user may edit it while a task runs.
    neverCommitted: [name],
    promptFor(task) {
      const entry = byId.get(task.id);
      const background = entry?.background().trim();
      const done = entries.filter((other) => other.done).map((other) => oneLine(other.title, TITLE_LENGTH));
      const parts = [
        `# Task ${task.id}`,
        `This is one task of the plan in ${name}. Do this task only: the others get their own turn. ` +
          "Do not edit the plan file, since progress is kept elsewhere.",
        entry?.body ?? task.title,
        done.length > 0 ? `Done already: ${listSome(done, 50)}.` : "",
      ];
      const attachments = background ? [{ name: `Background from ${name}`, text: background }] : [];
      return {
        prompt: assemblePrompt(task.id, parts, attachments),
        taskContext: { planId: task.id, description: task.title },
      };
    },
    objectionsTo: () => [],
    afterTask: async () => ({ changedFiles: [], notices: [] }),
  };
}

function toTask({ id, key, title, done }: Entry): Task {
  return {
    id,
    key,
    title: oneLine(title, TITLE_LENGTH),
    state: done ? "done" : "open",
    reason: null,
    doneMark: done ? "ticked" : null,
    dependsOn: [],
    filesModified: [],
    gsd: null,
  };
}
