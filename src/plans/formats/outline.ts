import { markdownLines } from "../../text/markdown";
import { collapseWhitespace, digest, slugOf } from "../../text/text";
import type { BoxName } from "../plan";
import { LABELS, type Stage, stageOf, stageOfMark } from "./spellings";

/** A Markdown file's headings and boxes, before it is decided which of them are tasks. */
export interface Outline {
  lines: { text: string; literal: boolean; box: Box | null }[];
  /** The first stands for the whole file. */
  sections: Section[];
  items: Item[];
  unclosed: number | null;
}

/** Lines by their index. `end` is the first that is outside. */
export interface Span {
  start: number;
  end: number;
}

/** A text, and the id that it starts with. */
export interface Labelled {
  kind: keyof typeof LABELS | null;
  id: string | null;
  title: string;
}

export interface Box extends Labelled {
  line: number;
  mark: string;
  /** Undefined for a mark that has no usual meaning. */
  stage: Stage | undefined;
  optional: boolean;
  /** All that follows the brackets. */
  text: string;
  /** Its place in an outline such as 2.1, from its id or else from its bullet. */
  number: string | null;
}

/** A heading, and all up to the next one that is not below it. */
export interface Section extends Span, Labelled {
  heading: string;
  level: number;
  parent: Section | null;
  /** What the heading itself says, by a box, a sign or a word. */
  stage: Stage | undefined;
}

/** A box that is nested in no other, with the lines that are nested in it. */
export interface Item extends Span {
  box: Box;
  section: Section;
  /** The line that introduces its list, such as "**Acceptance criteria:**". */
  caption: string;
  name: BoxName;
}

const BULLET = /^(?:[-*+•◦▪‣·●○–—]|\(?(\d{1,9}(?:\.\d{1,9}){0,5})[.)]?|[a-z][.)])\s*/i;
// A bracket or parenthesis straight after it makes it a link.
const BOX = /^(?:\*\*)?\\?\[(\s{0,3}[^\s\]\\]{0,12}\s{0,3})\\?\](?![([:])/;
/** Kiro's star after the box, which some put after the number. */
const OPTIONAL = /^(?:(\d[\d.]{0,12})\\?\*(?=\s)|\\?\*(?:\s+|(?=\d[\d.]{0,12}\s[^*]*$)))/;
const HEADING = /^ {0,3}(#{1,6})(?:\s|$)/;
const CODE_INDENT = 4;
const BOLD_LEVEL = 7;

export function outlineOf(text: string): Outline {
  const { lines: plain, unclosed } = markdownLines(text);
  const lines = plain.map((line, index) => ({ ...line, box: line.literal ? null : boxOf(line.text.trim(), index) }));
  let section: Section = { ...headingOf(""), level: 0, parent: null, start: 0, end: lines.length };
  const sections = [section];
  const items: Omit<Item, "name">[] = [];
  let current: { item: Span; indent: number } | null = null;
  let inList = false;
  let caption = "";

  for (const [index, { text: line, literal, box }] of lines.entries()) {
    const content = line.trim();
    const indent = indentOf(line);
    const previous = lines[index - 1];
    const level = literal ? undefined : levelOf(line, previous?.text, lines[index + 1]?.text);
    const isBullet = /^(?:[-*+•]|\d{1,9}[.)])\s/.test(content);
    const isWrapped =
      !literal && !box && !level && !isBullet && previous?.text.trim() && /^[\p{L}\p{N}`("]/u.test(content);
    // One stray space does not nest an item.
    const isNested = current && indent > current.indent + (box ? 1 : 0);
    if (current && (content === "" || (literal && previous?.literal) || isNested || isWrapped)) {
      current.item.end = index + 1;
      continue;
    }
    if (box && (indent < CODE_INDENT || inList)) {
      const item = { box, section, caption, start: index, end: index + 1 };
      items.push(item);
      current = { item, indent };
      inList = true;
      continue;
    }
    current = null;
    if (content !== "" && indent < CODE_INDENT) inList = isBullet;
    if (content !== "" && !literal)
      caption = !level && content.length < 60 && /(?::|\*\*)$/.test(content) ? content : "";
    if (!level) continue;
    let parent = section;
    for (; parent.level >= level && parent.parent; parent = parent.parent) parent.end = index;
    section = { ...headingOf(content.replace(/^#+/, "").trim()), level, parent, start: index, end: lines.length };
    sections.push(section);
  }
  return { lines, sections, items: withNames(items, lines), unclosed };
}

/** Besides `#`, an underline makes a heading, and so does bold type around a task's name. */
function levelOf(line: string, before = "", after = ""): number | undefined {
  const hashes = HEADING.exec(line)?.[1]?.length;
  if (hashes || before.trim() !== "") return hashes;
  if (/^\p{L}/u.test(line) && /^(?:={3,}|-{3,})\s*$/.test(after)) return after.startsWith("=") ? 1 : 2;
  const isBoldTask = /^\*\*[^*]+\*\*[^\p{L}]*$/u.test(line) && /^(?:task|code|story)$/.test(headingOf(line).kind ?? "");
  return isBoldTask ? BOLD_LEVEL : undefined;
}

function boxOf(content: string, line: number): Box | null {
  const [bullet = "", bulletNumber] = BULLET.exec(content) ?? [];
  const rest = content.slice(content.startsWith("**") ? 0 : bullet.length);
  const [box, inside = ""] = BOX.exec(rest) ?? [];
  if (box === undefined) return null;
  const mark = inside.trim();
  const text = rest.slice(box.length).trim();
  const unstarred = text.replace(OPTIONAL, "$1");
  const optional = unstarred !== text;
  const label = labelled(rest.startsWith("**") ? `**${unstarred}` : unstarred);
  // spec-kit's [P] stands in for the box of a task, and also starts the line of the legend that explains it.
  const isParallel = /^p$/i.test(mark);
  const stage = isParallel ? "open" : stageOfMark(mark);
  if (isParallel ? label.kind !== "code" : !stage && ([...mark].length > 1 || /\d/.test(mark))) return null;
  const number = label.id ?? bulletNumber ?? null;
  return { ...label, line, mark, stage, optional, text, number };
}

export function labelled(text: string): Labelled {
  const start = text.replace(/^(?:\[p\]|[^\p{L}\p{N}[`"'(]){1,12}/iu, "");
  for (const [kind, pattern] of Object.entries(LABELS)) {
    const [label, id] = pattern.exec(start) ?? [];
    if (!label || !id) continue;
    const rest = start.slice(label.length);
    // Bold type that opened before the id closes somewhere in the title.
    const title = (text.includes(`**${label}`) ? rest.replace("**", "") : rest).replace(/^[\s:：.)—–-]+/, "");
    return { kind: kind as Labelled["kind"], id, title: title || label };
  }
  return { kind: null, id: null, title: text };
}

const STATUS_AT_END = /(?:[([]([^()[\]]{2,40})[)\]]|(?:\s[—–-]|[✅✓✔☑]\ufe0f?)\s*([\p{L} ]{2,12}))[^\p{L}\p{N}]{0,9}$/u;

export function headingOf(heading: string): Labelled & Pick<Section, "heading" | "stage"> {
  let text = collapseWhitespace(heading.slice(0, 1000).replaceAll("**", "")).replace(/ #+$/, "");
  const box = boxOf(text, 0);
  if (box) text = box.text;
  const [suffix = "", bracketed, trailing] = STATUS_AT_END.exec(text) ?? [];
  const word = stageOf(
    bracketed?.split(/\s[—–-]|[,:]|\s\d/, 1)[0] ?? (/^\s*review/i.test(trailing ?? "") ? "" : (trailing ?? "")),
  );
  const sign = /[✅✓✔☑]|~~|\[x\]/iu.test(text) ? "done" : undefined;
  if (word) text = text.slice(0, -suffix.length);
  const title = collapseWhitespace(text.replace(/[✅✓✔☑]\ufe0f?|~~|\[[ x]\]/giu, ""));
  return { ...labelled(title), heading, stage: box?.stage ?? word ?? sign };
}

function indentOf(line: string): number {
  return line.slice(0, line.length - line.trimStart().length).replaceAll("\t", "    ").length;
}

/**
 * A box's name comes from its words, never its place. Boxes with the same words differ by heading and details.
 * Stored progress holds these names, so the rule cannot change.
 */
function withNames(items: Omit<Item, "name">[], lines: Outline["lines"]): Item[] {
  const counts = new Map<string, number>();
  const count = (name: string): number => counts.set(name, (counts.get(name) ?? 0) + 1).get(name) ?? 1;
  const named = items.map((item) => {
    const { text } = item.box;
    let { section } = item;
    while (section.parent && !HEADING.test(lines[section.start]?.text ?? "")) section = section.parent;
    const details = lines.slice(item.start + 1, item.end).map((line) => line.text);
    const name = nameFrom(text);
    const placed = `${name}-${shortDigest(`${shortDigest(section.heading)} ${details.join(" ").replace(/\[x\]/gi, "[ ]")}`)}`;
    count(name);
    const copy = count(placed);
    return { item, name, key: copy === 1 ? placed : `${placed}-${copy}` };
  });
  return named.map(({ item, name, key }) => ({
    ...item,
    name: { id: counts.get(name) === 1 ? name : key, key, title: item.box.text, ticked: item.box.stage === "done" },
  }));
}

export function nameFrom(text: string): string {
  const words = slugOf(text.normalize("NFKD").replace(/\p{M}/gu, ""), 24).split("-").slice(0, 3).join("-");
  return `${words || "task"}-${shortDigest(text)}`;
}

function shortDigest(text: string): string {
  return digest(collapseWhitespace(text).normalize().toLowerCase()).slice(0, 4);
}
