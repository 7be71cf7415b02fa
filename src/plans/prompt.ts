import { RalphError } from "../core/failure";
import { LIMITS } from "../core/limits";
import { fenced } from "../core/text";
import { formatBytes } from "../core/units";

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
