import { readUserFile, relativePath } from "../../system/files";
import { fenced, listSome, oneLine } from "../../text/text";
import { formatBytes, LIMITS } from "../../text/units";
import { RalphError } from "../../types/ralph-error";
import type { PlanContents, PlanSource, Task } from "../plan";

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

export interface Attachment {
  name: string;
  text: string;
}

/** Kept free for the rule on how to finish, and for the note on what was left out. */
const RESERVE_BYTES = 32 * 1024;
const LEFT_OUT_CHARACTERS = 4000;

/** The task, then as many attachments as fit. Earlier ones come first, and the rest are named. */
export function assemblePrompt(id: string, parts: string[], attachments: Attachment[]): string {
  const kept = parts.filter(Boolean);
  const budget = LIMITS.promptBytes - RESERVE_BYTES;
  let room = budget - Buffer.byteLength(kept.join("\n\n"));
  if (room < 0) {
    throw new RalphError("too_large", `Task ${id} is over the ${formatBytes(budget)} that fit in a prompt. Split it.`);
  }
  const leftOut: string[] = [];
  for (const attachment of attachments) {
    const block = `\n\n${pasted(attachment)}`;
    const size = Buffer.byteLength(block);
    if (size > room) {
      leftOut.push(attachment.name);
      continue;
    }
    kept.push(block.trimStart());
    room -= size;
  }
  if (leftOut.length > 0) {
    kept.push(`Too large to paste, so read what you need of: ${leftOut.join(", ").slice(0, LEFT_OUT_CHARACTERS)}`);
  }
  return kept.join("\n\n");
}

export function pasted({ name, text }: Attachment): string {
  return `## ${name}\n\n${fenced(text.trim())}`;
}
