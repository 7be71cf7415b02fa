// Agents add and change fields from release to release. These read what is there and never throw.

export type Json = Readonly<Record<string, unknown>>;

const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): Json => (isObject(value) ? value : {});
export const asObjects = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isObject) : []);
export const asText = (value: unknown): string => (typeof value === "string" ? value : "");
export const asAmount = (value: unknown): number =>
  typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;

/** A line that is no JSON object, such as a wrapper script's banner, becomes a record of type `output`. */
export function parseRecord(line: string): Json {
  try {
    const value: unknown = JSON.parse(line);
    if (isObject(value)) return value;
  } catch {
    // Kept as text below.
  }
  return { type: "output", text: line };
}

export const jsonLine = (message: Json): string => `${JSON.stringify(message)}\n`;

/** The text of a message's content, which is a string or a list of blocks. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  const blocks = asObjects(content).filter((block) => block.type === "text");
  return blocks.map((block) => asText(block.text)).join("\n");
}
