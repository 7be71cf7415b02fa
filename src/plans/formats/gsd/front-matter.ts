import { parse } from "yaml";

export interface FrontMatter {
  body: string;
  has(key: string): boolean;
  text(key: string): string | null;
  /** A lone value is a list of one. */
  list(key: string): string[];
  /** The fields nested under a key. */
  under(key: string): Omit<FrontMatter, "body">;
}

/** The library takes more than linear time on some input, so a longer field is read line by line. */
const YAML_CHARACTERS = 4000;
const NOTHING = /^(?:|~|null|none|n\/a|-|—|\[\])$/i;

/** Each field is read by itself, so invalid YAML in one costs no other. The last of two with one name wins. */
export function readFrontMatter(file: string): FrontMatter {
  const lines = file.trimStart().split("\n");
  const end =
    lines[0]?.trimEnd() === "---"
      ? lines.findIndex((line, index) => index > 0 && /^(?:---|\.\.\.)\s*$/.test(line))
      : -1;
  return { body: lines.slice(end + 1).join("\n"), ...readFields(lines.slice(1, Math.max(end, 0))) };
}

function readFields(lines: string[]): Omit<FrontMatter, "body"> {
  const fields = fieldsOf(lines);
  const list = (key: string): string[] =>
    valuesOf(fields.get(key) ?? [])
      .map((value) => value.trim())
      .filter((value) => !NOTHING.test(value));
  return {
    has: (key) => fields.has(key),
    text: (key) => list(key)[0] ?? null,
    list,
    under: (key) => readFields(fields.get(key)?.slice(1) ?? []),
  };
}

/** Each top-level key, with the rest of its line and the lines under it. */
function fieldsOf(lines: string[]): Map<string, string[]> {
  const fields = new Map<string, string[]>();
  const margin = Math.max(0, lines.find((line) => /^\s*\w/.test(line))?.search(/\S/) ?? 0);
  let field: string[] = [];
  for (const indented of lines) {
    const line = indented.slice(0, margin).trim() === "" ? indented.slice(margin) : indented;
    const [label, key] = /^["']?(\w[\w-]*)["']?\s*:/.exec(line) ?? [];
    if (label && key) {
      field = [line.slice(label.length)];
      fields.set(key.toLowerCase().replaceAll("-", "_"), field);
    } else field.push(line);
  }
  return fields;
}

function valuesOf(field: string[]): string[] {
  const yaml = `value: ${field.join("\n")}`;
  if (yaml.length > YAML_CHARACTERS) return valuesByLine(field);
  try {
    const { value } = parse(yaml, { schema: "failsafe", logLevel: "error" }) as { value: unknown };
    const values = [value ?? []].flat();
    return values.every((item) => typeof item === "string") ? values : valuesByLine(field);
  } catch {
    return valuesByLine(field);
  }
}

function valuesByLine(field: string[]): string[] {
  const lines = field.map((line) => (line.split(/(?:^|\s)#/, 1)[0] ?? "").trim()).filter(Boolean);
  const flow = lines.join(" ");
  const items = flow.startsWith("[")
    ? flow.slice(1).replace(/\]$/, "").split(",")
    : lines.map((line) => line.replace(/^[-*]\s+/, ""));
  return items.map((item) => item.trim().replace(/^["'`“‘]|["'`”’]$/g, ""));
}
