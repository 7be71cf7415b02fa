import { oneLine } from "../../text/text";
import type { IterationRecord } from "../../types/record";
import type { Note } from "../../types/turn";
import { describeTurn } from "../messages";

const SUMMARY_LENGTH = 800;

const HAND_OVER = [
  "## Your final message",
  "The next iteration starts with an empty context, and reads only the start of your final message. So say there, in a few sentences, what you tried, what you learned, what is left, and any note from the user that still applies. Nobody is here to answer questions.",
].join("\n");

export interface PromptParts {
  notes: Note[];
  /** The engine's: the task, errors, guidance, the last diff and how to finish. */
  feedback: string;
  earlier: IterationRecord[];
}

/** All that a fresh agent knows. */
export function composePrompt({ notes, feedback, earlier }: PromptParts): string {
  return `${[notesSection(notes), feedback, earlierSection(earlier), HAND_OVER].filter(Boolean).join("\n\n")}\n`;
}

function notesSection(notes: Note[]): string {
  if (notes.length === 0) return "";
  const heading = "# Notes from the user\nThese are newer than the task below, and win where they differ from it.";
  return [heading, ...notes.map(({ text }) => text)].join("\n\n");
}

function earlierSection(records: IterationRecord[]): string {
  if (records.length === 0) return "";
  const lines = records.map((record) => {
    const summary = oneLine(record.summary, SUMMARY_LENGTH) || "It left no message.";
    return `- Iteration ${record.iteration} (${describeTurn(record)}): ${summary}`;
  });
  return ["## What earlier iterations tried and learned", ...lines].join("\n");
}
