import { oneLine } from "../../core/text";
import type { Conversation, Hold } from "../../types/state";
import { readTranscript, type TranscriptEntry, textsOf } from "./read";

export const STOPPED_WITH_ESC: Hold = { kind: "paused", detail: "You interrupted Claude." };

export function apiFailure(message: string): Hold {
  return { kind: "interrupted", detail: `The API failed: ${oneLine(message, 200)}` };
}

/** Esc and API failures end a turn without a Stop event. Only the transcript shows them, one entry at a time. */
export function interruptionAfter(before: Hold | null, entry: TranscriptEntry): Hold | null {
  if (entry.isSidechain === true) return before;
  const [text = ""] = textsOf(entry);
  if (entry.type === "user" && text.startsWith("[Request interrupted by user")) return STOPPED_WITH_ESC;
  if (entry.type !== "assistant") return before;
  if (entry.isApiErrorMessage === true) return apiFailure(text);
  // The host recovers from some API failures by itself, as when it compacts a full context.
  return before?.kind === "interrupted" ? null : before;
}

/** What has cut the turn in progress short, if anything has. */
export function transcriptInterruption({ transcriptPath, transcriptOffset }: Conversation): Hold | null {
  let found: Hold | null = null;
  if (transcriptPath === null) return null;
  readTranscript(transcriptPath, transcriptOffset, (entry) => {
    found = interruptionAfter(found, entry);
  });
  return found;
}
