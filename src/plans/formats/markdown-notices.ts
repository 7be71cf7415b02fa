import { listSome, oneLine, plural } from "../../text/text";
import type { Box } from "./markdown-lines";
import { boxesIn, type Division, emptyPhases, hiddenHeadings } from "./markdown-tasks";
import type { Outline } from "./outline";
import { CONTEXT_HEADING } from "./spellings";

/** Tells the user what was taken for a task. */
export function readingOf({ headings, boxes, bullets }: Division): string {
  const example = headings[0] && `"${oneLine(headings[0].heading, 40)}"`;
  const hasParts = boxes.some((items) => items.length > 1);
  const ways = [
    example && `a task for each heading such as ${example}, whose boxes are its steps`,
    boxes.some(([{ box }]) => box.mark === null) && "a task for each item or row that starts with an id",
    boxes.some(([{ box }]) => box.mark !== null) &&
      `a task for each ${example ? "other " : ""}box, with its ${hasParts ? "numbered parts and " : ""}nested lines`,
    bullets.length > 0 && "a task for each item of its list of tasks, which has no boxes",
  ];
  return `Markdown: ${ways.filter(Boolean).join(", and ")}`;
}

export function describeOpen(boxes: Box[]): string {
  return `has ${boxes.length === 1 ? "an open box" : "open boxes"} on ${linesAt(boxes.map(({ line }) => line))}`;
}

function linesAt(indexes: number[]): string {
  return `line${indexes.length === 1 ? "" : "s"} ${listSome(
    indexes.map((index) => String(index + 1)),
    8,
  )}`;
}

/** Names every open box that is in no task. */
export function warningsFor(outline: Outline, { headings, boxes, context }: Division): string[] {
  const warnings: string[] = [];
  const ids = new Set(headings.flatMap(({ id }) => id ?? []));
  const bySection = new Map<string, Box[]>();
  for (const item of context.filter(({ box }) => !ids.has(box.id ?? ""))) {
    const under = oneLine((item.caption || item.section.heading).replace(/[*:]/g, ""), 60);
    const open = boxesIn(outline, item).filter(({ stage }) => stage !== "done");
    if (open.length > 0) (bySection.get(under) ?? bySection.set(under, []).get(under))?.push(...open);
  }
  for (const [under, open] of bySection) {
    const what = `${plural(open.length, "open item")}${under && ` under "${under}"`}`;
    const example = `"${oneLine(open[0]?.text ?? "", 50)}"${open.length > 1 ? ", …" : ""}`;
    warnings.push(`Read as context, not as tasks: ${what}, on ${linesAt(open.map(({ line }) => line))} (${example}).`);
  }
  if (boxes.length > 0 && boxes.every(([{ box, section }]) => !box.id && CONTEXT_HEADING.test(section.title)))
    warnings.push("Its only boxes look like criteria. They are read as tasks, as it has no others.");
  const isRead = new Uint8Array(outline.lines.length);
  for (const { start, end } of [...headings, ...boxes.flat(), ...context]) isRead.fill(1, start, end);
  const unread = outline.lines.flatMap(({ text, literal }, index) =>
    !literal && !isRead[index] && /\[ \]|[☐⬜]/u.test(text.replace(/`[^`]*`/g, "")) ? [index] : [],
  );
  if (unread.length > 0)
    warnings.push(`Not read as a task: the box on ${linesAt(unread)}. A task is "- [ ] what to do".`);
  const empty = headings.length + boxes.length > 0 ? emptyPhases(outline, headings) : [];
  if (empty.length > 0) {
    const names = listSome(
      empty.map(({ heading }) => `"${oneLine(heading, 40)}"`),
      3,
    );
    warnings.push(`Read as context, not as tasks, for want of a box: ${names}. To run one, add a box under it.`);
  }
  const hidden = hiddenHeadings(outline, headings);
  if (hidden.length > 0)
    warnings.push(`Not read as a task: the heading on ${linesAt(hidden)}, which is in a code block.`);
  if (outline.unclosed)
    warnings.push(`The code block or comment on line ${outline.unclosed} is never closed, so no task follows it.`);
  return warnings;
}
