import { oneLine } from "../../text/text";
import { type Found, isObject, keysFor, textField } from "./json-lists";
import type { Entry } from "./shared";
import { bare, KEYS } from "./spellings";

export interface Story extends Found {
  entry: Entry;
}

/** Fills in each entry's dependencies, and says whether the file states any. */
export function link(stories: Story[], warnings: string[]): boolean {
  const named = new Map(stories.map(({ entry }) => [entry.title.toLowerCase(), entry]));
  for (const { entry } of stories) named.set(entry.id.toLowerCase(), entry);
  // "3.2" may be a subtask of 3, which runs with it.
  const find = (name: string, group: string): Entry | undefined =>
    [`${group}.${name}`, name, name.replace(/\.\d+$/, "")].map((one) => named.get(one.toLowerCase())).find(Boolean);
  const needs = new Map(stories.map(({ entry }) => [entry, new Set<Entry>()]));
  const children = new Map<Entry, Entry[]>();
  let isStated = false;
  let isUnsure = false;
  for (const { fields, entry, group } of stories) {
    for (const key of keysFor(fields, [...KEYS.dependsOn, ...KEYS.blocks])) {
      isStated = true;
      const value = fields[key];
      for (const one of typeof value === "string" && !find(value, group) ? value.split(",") : [value].flat()) {
        const name = (isObject(one) ? (textField(one, KEYS.target)?.text ?? JSON.stringify(one)) : String(one)).trim();
        const type = isObject(one) ? bare(textField(one, KEYS.type)?.text ?? "") : "";
        const other = find(name, group);
        if (
          /^(?:|none|true|false)$/i.test(name) ||
          other === entry ||
          /^(?:relate|discovered|supersede|duplicate|replies|tracks|caused)/.test(type)
        )
          continue;
        if (other && type === "parentchild") (children.get(other) ?? children.set(other, []).get(other))?.push(entry);
        else if (other && KEYS.blocks.includes(bare(key))) needs.get(other)?.add(entry);
        else if (other) needs.get(entry)?.add(other);
        else if (entry.state === "open") {
          isUnsure = true;
          warnings.push(
            `${entry.id} has "${oneLine(name, 60)}" under "${key}", which is no task here. That is ignored.`,
          );
        }
      }
    }
  }
  // What blocks a parent blocks its children, and a parent comes after them.
  for (const [parent, own] of children) {
    for (const other of needs.get(parent) ?? [])
      if (!own.includes(other)) for (const child of own) needs.get(child)?.add(other);
    for (const child of own) if (!needs.get(child)?.has(parent)) needs.get(parent)?.add(child);
  }
  const isEpic = ({ fields, entry }: Story): boolean =>
    children.has(entry) && entry.state === "open" && bare(textField(fields, KEYS.type)?.text ?? "") === "epic";
  const epics = new Set(stories.filter(isEpic).map(({ entry }) => entry));
  for (const { entry, group, fields } of stories) {
    const others = new Set(needs.get(entry));
    for (const other of others) if (epics.has(other)) for (const child of children.get(other) ?? []) others.add(child);
    entry.dependsOn = [...others].filter((other) => other !== entry && !epics.has(other)).map(({ id }) => id);
    entry.group = isStated && !isUnsure ? group : null;
    // "Blocked" with a dependency only says that its turn has not come.
    const waits = bare(textField(fields, KEYS.status)?.text ?? "") === "blocked" && entry.dependsOn.length > 0;
    if (waits && entry.state === "left_out") Object.assign(entry, { state: "open", reason: null });
    if (epics.has(entry))
      Object.assign(entry, { state: "left_out", reason: "It is an epic, whose children are the tasks." });
  }
  return isStated;
}
