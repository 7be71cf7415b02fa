import { markdownLines } from "../../text/markdown";
import { collapseWhitespace, digest, plainText, slugOf } from "../../text/text";
import { RalphError } from "../../types/ralph-error";
import type { PlanFormat } from "../plan";
import { type Entry, readPlanFile, singleFilePlan } from "./shared";

export interface Section {
  heading: string;
  level: number;
  parent: Section | null;
  /** Its heading and every line that belongs to no item. */
  prose: string[];
  hasItems: boolean;
}

export interface Item {
  text: string;
  ticked: boolean;
  /** What is nested under it, boxes included. */
  details: string[];
  section: Section;
}

export interface Checklist {
  items: Item[];
  sections: Section[];
  warnings: string[];
}

const BULLET = /^(?:[-*+•◦▪‣·●○–—]|\(?\d{1,9}(?:\.\d{1,9}){0,5}[.)]?|[a-z][.)])\s*/i;
// A bracket or parenthesis straight after it makes it a link.
const BOX = /^\\?\[(\s{0,3}[^\s\]\\]?\s{0,3})\\?\](?![([:])/;
const HEADING = /^ {0,3}(#{1,6})(?:\s|$)/;
const CODE_INDENT = 4;

export function parseChecklist(text: string): Checklist {
  const { lines, unclosed } = markdownLines(text);
  let section: Section = { heading: "", level: 0, parent: null, prose: [], hasItems: false };
  const list: Checklist = { items: [], sections: [section], warnings: [] };
  let current: { item: Item; indent: number } | null = null;
  let inList = false;

  for (const [index, { text: line, literal }] of lines.entries()) {
    const content = line.trim();
    const indent = indentOf(line);
    const previous = lines[index - 1];
    const box = literal ? null : boxOf(content);
    const continuesBlock = literal && previous?.literal;
    // One stray space does not nest an item.
    if (current && (content === "" || continuesBlock || indent > current.indent + (box ? 1 : 0))) {
      current.item.details.push(line);
      continue;
    }
    const isIndentedCode = indent >= CODE_INDENT && !inList;
    if (box && !isIndentedCode) {
      const item: Item = { text: box.text, ticked: /^[x✓✔]$/i.test(box.mark), details: [], section };
      const isTask = box.text !== "" && (item.ticked || box.mark === "");
      if (isTask) list.items.push(item);
      else list.warnings.push(`Line ${index + 1} is left out: a task is [ ] or [x], then its text.`);
      section.hasItems ||= isTask;
      current = { item, indent };
      inList = true;
      continue;
    }
    const level = literal ? undefined : HEADING.exec(line)?.[1]?.length;
    const isBullet = /^(?:[-*+•]|\d{1,9}[.)])\s/.test(content);
    const isWrapped = !literal && !level && !isBullet && previous?.text.trim() && /^[\p{L}\p{N}`("]/u.test(content);
    if (current && isWrapped) {
      current.item.details.push(line);
      continue;
    }
    current = null;
    if (content !== "" && indent < CODE_INDENT) inList = isBullet;
    if (level) {
      section = {
        heading: content.slice(level).trim(),
        level,
        parent: parentOf(section, level),
        prose: [],
        hasItems: false,
      };
      list.sections.push(section);
    }
    section.prose.push(line);
  }
  if (unclosed)
    list.warnings.push(`The code block or comment on line ${unclosed} is never closed, so no task follows it.`);
  return list;
}

function boxOf(content: string): { mark: string; text: string } | null {
  const rest = content.replace(BULLET, "");
  const [box, inside = ""] = BOX.exec(rest) ?? [];
  const mark = inside.trim();
  const isFootnote = /\d/.test(mark);
  return box === undefined || isFootnote ? null : { mark, text: rest.slice(box.length).trim() };
}

function indentOf(line: string): number {
  return line.slice(0, line.length - line.trimStart().length).replaceAll("\t", "    ").length;
}

function parentOf(previous: Section, level: number): Section {
  return previous.level >= level && previous.parent ? parentOf(previous.parent, level) : previous;
}

export const checklistFormat: PlanFormat = {
  name: "checklist",
  recognises: () => true,
  load(source) {
    const { items, sections, warnings } = parseChecklist(plainText(readPlanFile(source.path)));
    if (items.length === 0) {
      const advice = 'Write each as "- [ ] what to do", or name a prd.json.';
      throw new RalphError(
        "invalid_options",
        [`${source.path} has no tasks.`, ...warnings.slice(0, 3), advice].join(" "),
      );
    }
    return singleFilePlan(source, toEntries(items, sections), warnings);
  },
};

/** An id comes from an item's words, never its place. Items with the same words differ by heading and details. */
function toEntries(items: Item[], sections: Section[]): Entry[] {
  const counts = new Map<string, number>();
  const count = (name: string): number => {
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return counts.get(name) ?? 1;
  };
  const headings = new Map(sections.map((section) => [section, shortDigest(section.heading)]));
  const named = items.map((item) => {
    const words = slugOf(item.text.normalize("NFKD").replace(/\p{M}/gu, ""), 24).split("-").slice(0, 3).join("-");
    const name = `${words || "task"}-${shortDigest(item.text)}`;
    const placed = `${name}-${shortDigest(`${headings.get(item.section)} ${item.details.join(" ").replace(/\[x\]/gi, "[ ]")}`)}`;
    count(name);
    const copy = count(placed);
    return { item, name, key: copy === 1 ? placed : `${placed}-${copy}` };
  });
  return named.map(({ item, name, key }) => ({
    id: counts.get(name) === 1 ? name : key,
    key,
    title: item.text,
    done: item.ticked,
    body: [item.text, ...item.details].join("\n").trimEnd(),
    background: () => backgroundOf(item, sections),
  }));
}

function shortDigest(text: string): string {
  return digest(collapseWhitespace(text).normalize().toLowerCase()).slice(0, 4);
}

/** The sections that the item is under, and those that are only notes. */
function backgroundOf(item: Item, sections: Section[]): string {
  const above = new Set<Section>();
  for (let section: Section | null = item.section; section; section = section.parent) above.add(section);
  return sections
    .filter((section) => above.has(section) || !section.hasItems)
    .flatMap((section) => section.prose)
    .join("\n");
}
