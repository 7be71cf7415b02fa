import { safeLine } from "../../views/safe-text";
import { clip, padded, widthOf } from "../../views/terminal";
import type { Line, Tone } from "../output";

/** Leaves out a column that is empty. In a terminal, the last column is cut to fit. */
export function tableLines(heads: string[], rows: string[][], tones: (Tone | undefined)[] = []): Line[] {
  const safe = rows.map((row) => row.map((cell) => safeLine(cell, 400)));
  const columns = heads.flatMap((head, index) => {
    const width = safe.reduce((widest, row) => Math.max(widest, widthOf(row[index] ?? "")), 0);
    return width > 0 ? [{ index, width: Math.max(width, head.length) }] : [];
  });
  const room = (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;
  const format = (row: string[]): string =>
    clip(
      columns
        .map(({ index, width }) => padded(row[index] ?? "", width))
        .join("  ")
        .trimEnd(),
      room,
    );
  return [
    { text: format(heads), tone: "bold" },
    ...safe.map((row, index) => ({ text: format(row), tone: tones[index] })),
  ];
}
