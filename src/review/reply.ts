import { validate } from "../system/stored";
import { maskedLine } from "../text/redact";
import { type Reply, replySchema } from "../types/review";

const TEXT_CHARS = 600;
const ITEMS_KEPT = 60;
/** Each start of an object that leads nowhere costs a pass over the text. */
const FALSE_STARTS = 100;

/** The last valid reply in a reviewer's text. Prose and code fences around it are passed over. */
export function parseReply(text: string): { reply: Reply } | { problem: string } {
  const results = objectsIn(text)
    .filter((object) => "requirements" in object)
    .map((object) => validate(replySchema, object));
  // An earlier object may be a draft or a quotation, so it cannot stand in for a last one that is wrong.
  const last = results.at(-1);
  if (last === undefined) return { problem: 'it holds no JSON object with "requirements"' };
  return "problem" in last ? last : { reply: bounded(last.value) };
}

function objectsIn(text: string): object[] {
  const objects: object[] = [];
  const starts = /\{\s{0,200}"/g;
  for (let misses = 0, start = starts.exec(text); start && misses < FALSE_STARTS; start = starts.exec(text)) {
    const end = endOfObject(text, start.index);
    try {
      objects.push(JSON.parse(text.slice(start.index, end)));
      starts.lastIndex = end;
    } catch {
      misses++;
    }
  }
  return objects;
}

function endOfObject(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}

/** Fit to store and to print. Where a list is too long, what objects is kept first. */
function bounded({ requirements, flags, defects }: Reply): Reply {
  const line = (text: string): string => maskedLine(text, TEXT_CHARS);
  const some = <T>(items: T[], isFine: (item: T) => boolean): T[] =>
    items.length <= ITEMS_KEPT
      ? items
      : items.toSorted((a, b) => Number(isFine(a)) - Number(isFine(b))).slice(0, ITEMS_KEPT);
  return {
    requirements: some(requirements, ({ met }) => met).map(({ text, met, evidence }) => ({
      text: line(text),
      met,
      evidence: line(evidence),
    })),
    // A port to another runner may need a justification for each of hundreds of findings.
    flags: flags.map(({ id, what, justified, why }) => ({
      id: line(id).toUpperCase(),
      what: line(what),
      justified,
      why: line(why),
    })),
    defects: defects.slice(0, ITEMS_KEPT).map(({ at, what }) => ({ at: line(at), what: line(what) })),
  };
}

/** The reply as a JSON Schema. OpenAI's `strict` form allows no field that is optional or unknown. */
export function replyJsonSchema({ strict }: { strict: boolean }): object {
  const [text, yesOrNo] = [{ type: "string" }, { type: "boolean" }];
  const object = (properties: Record<string, object>): object => ({
    type: "object",
    properties,
    required: Object.keys(properties).filter((name) => strict || name !== "id"),
    ...(strict && { additionalProperties: false }),
  });
  const list = (properties: Record<string, object>): object => ({ type: "array", items: object(properties) });
  return object({
    requirements: list({ text, met: yesOrNo, evidence: text }),
    flags: list({ id: { type: ["string", "null"] }, what: text, justified: yesOrNo, why: text }),
    defects: list({ at: text, what: text }),
  });
}
