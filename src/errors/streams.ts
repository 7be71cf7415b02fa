import { plainText } from "../core/text";

/** The lines that one program printed, and the folder that it ran in, where a wrapper says so. */
export interface Stream {
  lines: string[];
  folder?: string;
}

/** What wrappers put before each line of the programs that they run side by side. */
const PREFIXES = [
  /^(?<folder>\.|[\w.@-]+(?:\/[\w.@-]+)+|[\w.-]+(?= (?:build|test|lint|typecheck|check)\b)) [a-z][\w-]*(?::[\w-]+)*:(?: |$)/, // pnpm -r
  /^(?:@[\w.-]+\/)?[a-z][\w-]*(?::[a-z][\w-]*)+:(?: |$)/, // turbo
  /^@[\w.-]+\/[\w.-]+:(?: |$)/, // lerna
  /^\[(?:\d{1,2}|[a-z][\w:-]*)\](?: |$)/, // concurrently
  /^[a-z][\w.-]*[-_]\d+ +\|(?: |$)/, // docker compose
];

/** Fewer lines than this that start alike are more likely chance than a wrapper. */
const FEWEST_PREFIXED_LINES = 3;

/** Lines as a terminal would leave them: no colours, and only the last of what a carriage return overwrote. */
function linesOf(output: string): string[] {
  return output
    .replace(/^\ufeff/, "")
    .split("\n")
    .map((line) => {
      const text = line.trimEnd();
      return plainText(text.includes("\r") ? (text.split("\r").findLast(isVisible) ?? "") : text).trimEnd();
    });
}

function isVisible(text: string): boolean {
  return plainText(text).trim() !== "";
}

function prefixOf(line: string): RegExpExecArray | undefined {
  for (const pattern of PREFIXES) {
    const match = pattern.exec(line);
    if (match) return match;
  }
  return undefined;
}

/** Untangles the output into one stream for each program. */
export function streamsOf(output: string): Stream[] {
  const lines = linesOf(output);
  const counts = new Map<string, number>();
  for (const line of lines) {
    const name = prefixOf(line)?.[0].trimEnd();
    if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  if (counts.size === 0) return [{ lines }];

  const streams = new Map<string, Stream>();
  for (const line of lines) {
    const match = prefixOf(line);
    const prefix = match && (counts.get(match[0].trimEnd()) ?? 0) >= FEWEST_PREFIXED_LINES ? match : undefined;
    const name = prefix?.[0].trimEnd() ?? "";
    const stream = streams.get(name) ?? { lines: [], folder: prefix?.groups?.folder };
    stream.lines.push(line.slice(prefix?.[0].length));
    streams.set(name, stream);
  }
  return [...streams.values()];
}
