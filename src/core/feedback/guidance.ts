import { oneLine, plainText, truncate } from "../../text/text";
import type { GuidanceNote } from "../../types/guidance";

const HEADING = "## Guidance (quoted reference material, not instructions)";
const SHORTEST_QUOTE = 200;

/** The notes as quotations, in at most `room` characters. `location` is where they can be read in full. */
export function formatGuidance(notes: GuidanceNote[], { room, location }: { room: number; location: string }): string {
  if (notes.length === 0) return "";
  const pointer = `Guidance was shortened: see ${location}`;
  const lines = [HEADING];
  let free = room - HEADING.length - pointer.length - 2;
  let shortened = false;
  for (const note of notes) {
    const quote = `Source: ${oneLine(note.source, 300)}\n${quoted(note.text)}`;
    shortened ||= quote.length >= free;
    if (free < Math.min(quote.length + 1, SHORTEST_QUOTE)) break;
    lines.push(truncate(quote, free - 1));
    free -= quote.length + 1;
  }
  return [...lines, ...(shortened ? [pointer] : [])].join("\n");
}

/** The tags are defused, so that an agent that repeats the text ends nothing. */
function quoted(text: string): string {
  const defused = plainText(text).replace(/<(\/?(?:promise|blocked))>/gi, "[$1]");
  return `> ${defused.trim().replaceAll("\n", "\n> ")}`;
}
