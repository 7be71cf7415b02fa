import { markdownLines } from "../../text/markdown";
import { oneLine } from "../../text/text";

/** A section, or one part of a long section. */
export interface Passage {
  /** Empty before a file's first heading. */
  heading: string;
  text: string;
}

/** Three of these fit in the feedback, and a passage this short seldom matches an error by chance. */
const LONGEST = 900;

export function splitPassages(document: string): Passage[] {
  return splitSections(withoutFrontMatter(document)).flatMap(({ heading, lines }) =>
    pack(lines.join("\n").trim(), ["\n\n", "\n", " "]).map((text) => ({ heading, text })),
  );
}

function withoutFrontMatter(document: string): string {
  const end = /^---\n[\w-]+:/.test(document) ? document.indexOf("\n---\n") : -1;
  return end < 0 ? document : document.slice(end + 5);
}

function splitSections(document: string): { heading: string; lines: string[] }[] {
  let section = { heading: "", lines: [] as string[] };
  const sections = [section];
  for (const { text: line, literal } of markdownLines(document, { comments: false }).lines) {
    const heading = literal ? null : takeHeading(line, section.lines);
    if (heading !== null) {
      section = { heading: oneLine(heading, 120).replace(/ #+$/, ""), lines: [] };
      sections.push(section);
      continue;
    }
    section.lines.push(line);
  }
  return sections;
}

/** The heading that `line` is or underlines. An underlined one is taken off the end of `before`. */
function takeHeading(line: string, before: string[]): string | null {
  const hashes = /^ {0,3}#{1,6}\s/.exec(line);
  if (hashes) return line.slice(hashes[0].length);
  const standsAlone = Boolean(before.at(-1)?.trim()) && !before.at(-2)?.trim();
  return standsAlone && /^(={3,}|-{3,})$/.test(line.trim()) ? (before.pop() ?? null) : null;
}

/** Cuts `text` into parts that fit, at the coarsest of `separators` that will do. */
function pack(text: string, [separator, ...finer]: string[]): string[] {
  if (text.length <= LONGEST) return text.trim() === "" ? [] : [text];
  // One word this long is data, such as an inline image.
  if (separator === undefined) return [];
  const parts: string[] = [];
  for (const piece of text.split(separator).flatMap((each) => pack(each, finer))) {
    const last = parts.at(-1);
    if (last !== undefined && last.length + separator.length + piece.length <= LONGEST)
      parts[parts.length - 1] += separator + piece;
    else parts.push(piece);
  }
  return parts;
}
