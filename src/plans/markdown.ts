export interface Line {
  text: string;
  /** In a code fence or an HTML comment, where nothing means what it looks like. */
  literal: boolean;
}

const FENCE = /^\s*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}|~{3,})/;

/** `unclosed` is the number of the line that opens a fence or comment which runs to the end. */
export function markdownLines(text: string): { lines: Line[]; unclosed: number | null } {
  let closes: ((line: string) => boolean) | null = null;
  let openedAt = 0;
  const lines: Line[] = [];
  for (const line of text.split("\n")) {
    if (closes) {
      if (closes(line)) closes = null;
      lines.push({ text: line, literal: true });
      continue;
    }
    closes = closerFor(line);
    openedAt = lines.push({ text: line, literal: closes !== null });
  }
  return { lines, unclosed: closes ? openedAt : null };
}

function closerFor(line: string): ((line: string) => boolean) | null {
  if (line.trimStart().startsWith("<!--") && !line.includes("-->")) return (later) => later.includes("-->");
  const [opening, fence] = FENCE.exec(line) ?? [];
  if (!opening || !fence) return null;
  const isInlineCode = fence.startsWith("`") && line.includes("`", opening.length);
  if (isInlineCode) return null;
  return (later) => later.trim().startsWith(fence) && /^(?:`+|~+)$/.test(later.trim());
}

/** The lines that are neither code nor comment. */
export function proseLines(text: string): string[] {
  return markdownLines(text).lines.flatMap((line) => (line.literal ? [] : [line.text]));
}
