import { proseLines } from "../../../text/markdown";
import { oneLine } from "../../../text/text";
import { canonical, PHASE } from "./numbers";

export interface RoadmapPhase {
  name: string;
  /** Ticked, or folded away in a shipped milestone. */
  closed: boolean;
  backlog: boolean;
}

const PHASE_LINE = new RegExp(
  String.raw`^(?:(?:[-*+•]|\d{1,9}[.)])\s*\[(.)\]|#{2,4})[\s*_]*Phase\s+(${PHASE})(?!\w)(.*)`,
  "i",
);

/** By canonical phase number. Its ticks on single plans are often wrong, and are not read. */
export function parseRoadmap(text: string): Map<string, RoadmapPhase> {
  const phases = new Map<string, RoadmapPhase>();
  let shipped = false;
  for (const line of proseLines(text)) {
    if (/<summary>/i.test(line)) shipped = /\bshipped\b|✅/i.test(line);
    if (/<\/details>/i.test(line)) shipped = false;
    const [, tick, number, rest = ""] = PHASE_LINE.exec(line.trim()) ?? [];
    if (number === undefined) continue;
    const known = phases.get(canonical(number));
    // A later milestone may number its phases from 1 again, and then has the last word.
    const closed = tick === undefined ? (known?.closed ?? shipped) : shipped || tick.toLowerCase() === "x";
    if (shipped && known) continue;
    const name = oneLine(rest.replace(/^[\s:*—–-]+/, "").split(/\*\*|\s[-—–(]/, 1)[0] ?? "", 80);
    phases.set(canonical(number), { name, closed, backlog: Boolean(known?.backlog) || /\(BACKLOG\)/i.test(rest) });
  }
  return phases;
}
