import { RalphError } from "../core/failure";
import { collapseWhitespace, digest, plainText, slugOf } from "../core/text";
import { type Item, parseChecklist, type Section } from "./checklist-parser";
import type { PlanFormat } from "./plan";
import { type Entry, readPlanFile, singleFilePlan } from "./single-file";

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
