import { styleText } from "node:util";
import type { Tone } from "./wording";

export interface Screen {
  colour?: boolean;
  width?: number;
}

export type Paint = (style: Tone | "bold", text: string) => string;

const STYLES = { good: "green", bad: "red", warn: "yellow", busy: "cyan", quiet: "dim", bold: "bold" } as const;

export function painter(colour: boolean): Paint {
  return (style, text) => (colour && text !== "" ? styleText(STYLES[style], text, { validateStream: false }) : text);
}

/** How to draw on this process's standard output. */
export function stdoutScreen(): Screen {
  const { isTTY, columns } = process.stdout;
  const forced = !["0", "false", undefined].includes(process.env.FORCE_COLOR);
  return { colour: isTTY ? process.stdout.hasColors() : forced, width: columns || undefined };
}

const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\u{1f300}-\u{3ffff}]/u;
const COMBINING = /[\u0300-\u036f]/;

function cellsOf(character: string): number {
  if (COMBINING.test(character)) return 0;
  return WIDE.test(character) ? 2 : 1;
}

/** The columns that a line of plain text takes. */
export function widthOf(text: string): number {
  return [...text].reduce((sum, character) => sum + cellsOf(character), 0);
}

function headOf(text: string, width: number): string {
  let head = "";
  let free = width;
  for (const character of text) {
    free -= cellsOf(character);
    if (free < 0) break;
    head += character;
  }
  return head;
}

export function clip(text: string, width: number): string {
  return widthOf(text) <= width ? text : `${headOf(text, width - 1)}…`;
}

/** Exactly `width` columns. */
export function padded(text: string, width: number): string {
  const clipped = clip(text, width);
  return clipped + " ".repeat(Math.max(0, width - widthOf(clipped)));
}

/** Breaks a line at spaces where it can. What does not fit in `lines` is cut. */
export function wrap(text: string, { width, lines }: { width: number; lines: number }): string[] {
  if (lines === 1 || widthOf(text) <= width) return [clip(text, width)];
  const head = headOf(text, width);
  const space = text.lastIndexOf(" ", head.length);
  const first = space > 0 ? text.slice(0, space) : head;
  return [first, ...wrap(text.slice(first.length).trimStart(), { width, lines: lines - 1 })];
}

const BARS = "▂▃▄▅▆▇█";

/** The lowest bar is kept for zero, so that one error left never looks like none. */
export function sparkline(counts: number[]): string {
  const most = Math.max(...counts);
  return counts.map((count) => (count <= 0 ? "▁" : BARS[Math.ceil((count / most) * BARS.length) - 1])).join("");
}
