import { type Box, labelled } from "./markdown-lines";
import type { Item, Outline, Section, Span } from "./outline";
import {
  ASIDE_HEADING,
  CONTEXT_HEADING,
  LEGEND_HEADING,
  RECAP_HEADING,
  stageOf,
  TASKS_HEADING,
  TEST_HEADING,
  UNNUMBERED_TASK,
  WORK_HEADING,
} from "./spellings";

/** Which parts of a Markdown file are tasks. */
export interface Division {
  /** Headings that are tasks. The boxes in their spans are their steps. */
  headings: Section[];
  /** Boxes that are tasks, each followed by those of its numbered parts that are not nested in it. */
  boxes: [Item, ...Item[]][];
  /** Boxes that are no work of their own, such as criteria. */
  context: Item[];
  /** Items of a list without boxes, in a file that has nothing else to offer. */
  bullets: Span[];
}

export function divide(outline: Outline): Division {
  const items = outline.items.filter((item) => item.box.text !== "" && !isLegend(item));
  const work = items.filter((item) => !isCriterion(item));
  const stated = taskHeadings(outline, work);
  // Where every box only tests the result, the work is in the headings, if they can be tasks.
  const found = stated.length === 0 && work.length > 0 && work.every(isTest) ? taskHeadings(outline, []) : stated;
  const headings = withStraySteps(found, items);
  const isInside = spanTest(headings);
  const loose = items.filter((item) => !isInside(item));
  const isTask = headings.length > 0 ? besideHeadings(headings, work) : amongBoxes(work);
  const bullets = headings.length + items.length === 0 ? listedTasks(outline) : [];
  return { headings, boxes: withParts(loose.filter(isTask)), context: loose.filter((item) => !isTask(item)), bullets };
}

export function ancestry(section: Section): Section[] {
  return section.parent ? [section, ...ancestry(section.parent)] : [section];
}

/** Without the file's title, which may hold any word. */
const headingsAbove = (section: Section): Section[] => ancestry(section).filter(({ level }) => level > 1);

/** Says whether something starts within one of the spans. */
function spanTest(spans: Span[]): (other: Span) => boolean {
  const inside: boolean[] = [];
  for (const { start, end } of spans) for (let line = start; line < end; line++) inside[line] = true;
  return ({ start }) => inside[start] === true;
}

const hasCode = ({ box }: Item): boolean => box.kind === "code" || box.kind === "task";
const hasId = ({ box }: Item): boolean => box.kind === "code" || box.kind === "task" || box.kind === "number";
const isDotted = ({ kind, id }: Section): boolean => kind === "number" && id?.includes(".") === true;
const wordsOf = (text: string): string => text.replace(/[^\p{L}\p{N}: -]/gu, "").trim();

/** "Phase 6: Example agents" is work all the same. */
const isAside = ({ kind, title }: Section): boolean =>
  (!kind || kind === "number") && ASIDE_HEADING.test(wordsOf(title));

function isLegend({ box, section, caption }: Item): boolean {
  const explains = /^(?:=|t(?:###|xxx)|\[(?:task ?)?id\])/i.test(box.text);
  const isUnderLegend = [section.title, caption].some((text) => LEGEND_HEADING.test(wordsOf(text)));
  return explains || (isUnderLegend && (stageOf(box.text.split(/[(:]/, 1)[0] ?? "") !== undefined || !box.stage));
}

function isCriterion(item: Item): boolean {
  const above = headingsAbove(item.section).filter(({ kind }) => kind !== "phase");
  const texts = [item.caption, ...above.map(({ title }) => title)].map(wordsOf);
  // A long heading is about a feature, such as "Filter the results by search criteria".
  const isNamed = (text: string): boolean => text.split(" ").length <= 5 && CONTEXT_HEADING.test(text);
  return (!hasId(item) && texts.some(isNamed)) || LEGEND_HEADING.test(wordsOf(item.section.title));
}

function isTest(item: Item): boolean {
  return !hasId(item) && [item.caption, item.section.title].some((text) => TEST_HEADING.test(wordsOf(text)));
}

/** "2.1" is part of "2" and of "2.0", and "T2.1" of "Task 2". */
function isPartOf(part: string | null, whole: string | null): boolean {
  const plain = (id: string): string => id.toLowerCase().replace(/^t-?|\.0$/g, "");
  return part !== null && whole !== null && plain(part).startsWith(`${plain(whole)}.`);
}

/** `work` is the boxes that could be tasks themselves. */
function taskHeadings({ sections }: Outline, work: Item[]): Section[] {
  const candidates = sections.filter(({ parent }) => parent && !headingsAbove(parent).some(isAside));
  const [, first] = sections;
  const outermost = (found: Section[]): Section[] => {
    const all = new Set(found);
    // A lone heading at the top of the file is its title, though it may be "Task 5: …".
    if (first && first.end === sections[0]?.end && (found.length > 1 || work.length > 0)) all.delete(first);
    return [...all].filter(({ parent }) => !parent || !ancestry(parent).some((above) => all.has(above)));
  };
  const ofKind = (...kinds: Section["kind"][]): Section[] => candidates.filter(({ kind }) => kinds.includes(kind));

  const numbered = ofKind("task", "code");
  const unnumbered = ofKind(null).filter(({ level, title }) => level > 1 && UNNUMBERED_TASK.test(wordsOf(title)));
  const tasks = numbered.length + unnumbered.length > 1 ? [...numbered, ...unnumbered] : numbered;
  const groups = new Set(tasks.flatMap(ancestry));
  // A box makes a task of a heading, and of those like it that have no box yet.
  const likeness = ({ kind, start, level, parent }: Section): string =>
    kind ? `${kind} ${level} ${parent?.kind ?? parent?.start}` : `${start}`;
  const withBox = new Set(candidates.filter(({ heading }) => /^(?:[-*] )?\[[ x~-]\]\s/i.test(heading)).map(likeness));
  const boxed = candidates.filter((section) => withBox.has(likeness(section)));
  const mayBeGroup = ({ kind, id }: Section): boolean =>
    /^(?:phase|step|ticket)$/.test(kind ?? "") || /\./.test(id ?? "");
  const others = [...ofKind("story"), ...boxed.filter((one) => !mayBeGroup(one))].filter((one) => !groups.has(one));
  const named = outermost([...tasks, ...others].sort((a, b) => a.start - b.start));
  // In spec-kit the boxes have the ids, and a story's heading only groups them.
  const ids = new Set(named.map(({ id }) => id?.toLowerCase()));
  const ownIds = work.filter(
    (item) =>
      hasCode(item) &&
      !ids.has(item.box.id?.toLowerCase()) &&
      !ancestry(item.section).some(({ kind, id }) => kind !== "phase" && isPartOf(item.box.id, id)),
  );
  if (ownIds.length >= Math.max(named.length, 1)) return [];
  if (named.length > 0) return named;

  // These are as often mere groups, so they must hold most boxes, and the boxes must have no ids.
  const counted = ofKind("number").filter(({ title }) => !TASKS_HEADING.test(wordsOf(title)));
  const announced = counted.filter(({ parent }) => TASKS_HEADING.test(wordsOf(parent?.title ?? "")));
  const overSteps = work.flatMap(({ box, section }) =>
    box.kind === "step" && box.id === "1" && section.parent && section.kind !== "phase" ? section : [],
  );
  // OpenSpec's groups are numbered too, under the title "Tasks".
  const belowTitle = announced.filter(({ parent }) => parent?.level !== 1);
  const overBoxes = work.length > 0 ? [overSteps, belowTitle, counted.filter(isDotted)] : [];
  for (const found of [ofKind("ticket"), ofKind("step"), ...overBoxes].map(outermost)) {
    const steps = work.filter(spanTest(found));
    if (found.length < 2 || steps.length * 2 < work.length || steps.some(hasId)) continue;
    const holders = new Set(steps.flatMap(({ section }) => ancestry(section)));
    if (work.length === 0) return withUndividedPhases(found, outermost(ofKind("phase")));
    return found.filter((one) => one.kind !== "number" || holders.has(one) || one.stage || belowTitle.includes(one));
  }
  if (work.length > 0) return [];
  const phases = outermost(ofKind("phase"));
  const parts = counted.filter(
    (one) =>
      one.parent?.kind === "phase" &&
      (!isDotted(one) || one.id?.startsWith(`${one.parent.id}.`) || isPartOf(one.id, one.parent.id)),
  );
  const divided = new Set(parts.map(({ parent }) => parent));
  const byPhase = [...parts, ...phases.filter((phase) => !divided.has(phase))].sort((a, b) => a.start - b.start);
  const listed = counted.filter(
    ({ parent }) => parent && [parent, ...headingsAbove(parent)].some(({ title }) => WORK_HEADING.test(title)),
  );
  return [announced, byPhase, listed].map(outermost).find((found) => found.length > 1) ?? outermost(boxed);
}

/** Where only the first phases have been divided into steps, each of the others is one task. */
function withUndividedPhases(steps: Section[], phases: Section[]): Section[] {
  const divided = new Set(steps.flatMap(ancestry));
  const parents = new Set(phases.filter((phase) => divided.has(phase)).map(({ parent }) => parent));
  const whole = phases.filter((phase) => !divided.has(phase) && parents.has(phase.parent));
  return [...steps, ...whole].sort((a, b) => a.start - b.start);
}

/** A document quoted in a task brings its own headings. The steps that follow it are still the task's. */
function withStraySteps(headings: Section[], items: Item[]): Section[] {
  let index = -1;
  for (const { start, end, box } of items) {
    while ((headings[index + 1]?.start ?? Number.POSITIVE_INFINITY) < start) index++;
    const task = headings[index];
    if (task && box.kind === "step" && box.id !== "1") task.end = Math.max(task.end, end);
  }
  return headings;
}

/** Beside task headings, a box is a task only in a phase that has none, or if such boxes are most of the plan. */
function besideHeadings(headings: Section[], work: Item[]): (item: Item) => boolean {
  const isInside = spanTest(headings);
  const ids = new Set(headings.map(({ id }) => id?.toLowerCase()));
  const groups = new Set(headings.flatMap(ancestry));
  const loose = new Set(work.filter((item) => !isInside(item) && !ids.has(item.box.id?.toLowerCase())));
  const isPhase = (section: Section): boolean =>
    !groups.has(section) &&
    (section.kind === "phase"
      ? !RECAP_HEADING.test(wordsOf(section.title))
      : TASKS_HEADING.test(wordsOf(section.title)));
  const areMost = headings.length === 1 && loose.size * 2 > work.length && loose.size > 3;
  return (item) => loose.has(item) && (areMost || hasCode(item) || ancestry(item.section).some(isPhase));
}

/** Where most boxes have an id such as T012, tests of the result aside, a section with none is a checklist about the plan. */
function amongBoxes(work: Item[]): (item: Item) => boolean {
  if (work.length === 0) return () => true;
  const coded = work.filter(hasCode);
  const rivals = coded.length > 1 ? work.filter((item) => !isTest(item)) : work;
  const sections = new Set((coded.length * 2 > rivals.length ? coded : work).map(({ section }) => section));
  const tasks = new Set(work.filter(({ section }) => sections.has(section) || section.kind === "phase"));
  return (item) => tasks.has(item);
}

function withParts(items: Item[]): Division["boxes"] {
  const tasks: Division["boxes"] = [];
  for (const item of items) {
    const last = tasks.at(-1);
    if (last && isPartOf(item.box.number, last[0].box.number)) last.push(item);
    else tasks.push([item]);
  }
  return tasks;
}

function listedTasks({ lines, sections }: Outline): Span[] {
  const spans: Span[] = [];
  const isAnnounced = spanTest(sections.filter(({ title }) => TASKS_HEADING.test(wordsOf(title))));
  for (const [start, { text, literal }] of lines.entries()) {
    const span = { start, end: start + 1 };
    const last = spans.at(-1);
    if (!literal && /^(?:[-*+]|\d{1,9}[.)])\s+\S/.test(text) && isAnnounced(span)) spans.push(span);
    else if (last?.end === start && (literal || /^(?:\s|$)/.test(text))) last.end++;
  }
  return spans;
}

export function boxesIn({ lines }: Outline, { start, end }: Span): Box[] {
  return lines.slice(start, end).flatMap(({ box }) => box ?? []);
}

/** Phases and steps that hold no task and are not done. Their work may be in prose, which nothing would run. */
export function emptyPhases({ sections, items }: Outline, headings: Section[]): Section[] {
  const nameOf = ({ kind, id }: Section): string => `${kind} ${id}`;
  const withWork = items.filter((item) => !isCriterion(item)).map(({ section }) => section);
  const filled = new Set([...withWork, ...headings].flatMap(ancestry).map(nameOf));
  const isInside = spanTest(headings);
  const parents = new Set(headings.map(({ parent }) => parent));
  return sections.filter(
    (section) =>
      (/^(?:phase|step|task)$/.test(section.kind ?? "") || (isDotted(section) && parents.has(section.parent))) &&
      section.level > 1 &&
      !filled.has(nameOf(section)) &&
      !isInside(section) &&
      !ancestry(section).some((one) => one.stage === "done" || isAside(one)),
  );
}

/** The headings of tasks that a code block hides, as when blocks are nested with fences of one length. */
export function hiddenHeadings({ lines }: Outline, headings: Section[]): number[] {
  const ids = new Set(headings.map(({ id }) => id));
  const start = `${"#".repeat(headings[0]?.level ?? 0)} `;
  return lines.flatMap(({ text, literal }, index) => {
    const label = literal && text.startsWith(start) ? labelled(text.slice(start.length)) : null;
    return label?.kind && label.kind === headings[0]?.kind && !ids.has(label.id) ? [index] : [];
  });
}
