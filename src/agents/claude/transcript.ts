import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { oneLine } from "../../text/text";
import type { Conversation, Hold } from "../../types/state";

/** One line of Claude Code's transcript. The format is the host's own, so nothing in it can be relied on. */
export interface TranscriptEntry {
  type?: unknown;
  subtype?: unknown;
  operation?: unknown;
  content?: unknown;
  isSidechain?: unknown;
  isApiErrorMessage?: unknown;
  message?: { id?: unknown; content?: unknown; usage?: Record<string, unknown> };
}

const CHUNK_BYTES = 1024 * 1024;
const LINE_FEED = 10;

/** Visits the whole lines from `offset` on, and gives the offset after the last. A malformed line is passed over. */
export function readTranscript(path: string, offset: number, visit: (entry: TranscriptEntry) => void): number {
  const file = openIfReadable(path);
  if (file === null) return offset;
  try {
    const { size } = fstatSync(file);
    let position = Math.min(offset, size);
    let consumed = position;
    let partial: Buffer[] = [];
    while (position < size) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - position));
      const chunk = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, position));
      if (chunk.length === 0) break;
      let start = 0;
      for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
        const entry = parse(Buffer.concat([...partial, chunk.subarray(start, end)]).toString());
        if (entry) visit(entry);
        partial = [];
        start = end + 1;
        consumed = position + start;
      }
      partial.push(chunk.subarray(start));
      position += chunk.length;
    }
    return consumed;
  } finally {
    closeSync(file);
  }
}

/** The hook's event holds what decides a turn, so a loop goes on without its transcript. */
function openIfReadable(path: string): number | null {
  try {
    return statSync(path).isFile() ? openSync(path, "r") : null;
  } catch {
    return null;
  }
}

function parse(line: string): TranscriptEntry | null {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === "object" ? entry : null;
  } catch {
    return null;
  }
}

export function blocksOf(entry: TranscriptEntry): { type?: unknown; text?: unknown }[] {
  const content = entry.message?.content;
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content.filter((block) => typeof block === "object" && block !== null) : [];
}

export function textsOf(entry: TranscriptEntry): string[] {
  return blocksOf(entry).flatMap(({ type, text }) => (type === "text" && typeof text === "string" ? [text] : []));
}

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
