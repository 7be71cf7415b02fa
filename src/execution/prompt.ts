import { readUserFile } from "../system/files";
import { formatBytes, LIMITS } from "../text/units";
import { RalphError } from "../types/ralph-error";

/** The task as it stands now: what the user typed, then the prompt file, read afresh. */
export function readTask(typed: string, promptFile: string | null): string {
  if (promptFile === null) return typed;
  const text = readUserFile(promptFile, { what: "prompt file", maxBytes: LIMITS.promptBytes }).trimEnd();
  if (text === "")
    throw new RalphError("invalid_options", `The prompt file ${promptFile} is empty. Write the task in it.`);
  return typed === "" ? text : `${typed}\n\n${text}`;
}

export function assertPromptFits(prompt: string): void {
  const bytes = Buffer.byteLength(prompt);
  if (bytes <= LIMITS.promptBytes) return;
  const sizes = `${formatBytes(bytes)}; the limit is ${formatBytes(LIMITS.promptBytes)}`;
  throw new RalphError("too_large", `The prompt is ${sizes}. Put the details in files and name them in the prompt.`);
}
