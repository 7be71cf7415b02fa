import { quotedRanges } from "../text/markdown";
import { collapseWhitespace } from "../text/text";
import type { Claims } from "../types/findings";
import { assertsTag } from "./stance";

/** What the agent's final message claims. A tag counts only when the agent says it, not when it talks about it. */
export function readClaims(message: string, task: { promise: string | null; prompt: string }): Claims {
  const own = withoutEcho(message.replace(/\r\n?/g, "\n").trim(), task.prompt);
  const promise = task.promise === null ? null : collapseWhitespace(task.promise);
  const promised = promise !== null && assertedTags(own, "promise").includes(promise);
  const blocked = assertedTags(own, "blocked").find((reason) => reason !== "") ?? null;
  const mentioned = (promise !== null && /<promise>/i.test(message)) || /<blocked>/i.test(message);
  return { promised, blocked, passedOver: mentioned && !promised && blocked === null };
}

const ONLY_A_TAG = /^<(promise|blocked)>[^<]*<\/\1>$/i;

/** Leaves out the prompt, and any sentence-long line of it, where the agent repeats them. */
function withoutEcho(message: string, prompt: string): string {
  const task = prompt.replace(/\r\n?/g, "\n").trim();
  if (!/<(promise|blocked)>/i.test(task) || ONLY_A_TAG.test(task)) return message;
  const taskLines = new Set(task.split("\n").map((line) => line.trim()));
  return message
    .replaceAll(task, "")
    .split("\n")
    .filter(
      (line) => !/<(promise|blocked)>./i.test(line) || ONLY_A_TAG.test(line.trim()) || !taskLines.has(line.trim()),
    )
    .join("\n");
}

function assertedTags(text: string, name: string): string[] {
  const contents: string[] = [];
  const quoted = quotedRanges(text);
  let range = 0;
  let open: number | null = null;
  for (const tag of text.matchAll(new RegExp(`</?${name}>`, "gi"))) {
    if (tag[0][1] !== "/") {
      while ((quoted[range]?.end ?? Infinity) <= tag.index) range++;
      open = (quoted[range]?.start ?? Infinity) <= tag.index ? null : tag.index;
    } else if (open !== null) {
      const end = tag.index + tag[0].length;
      const around = { before: text.slice(Math.max(0, open - REACH), open), after: text.slice(end, end + REACH) };
      if (assertsTag(around)) contents.push(collapseWhitespace(text.slice(open + name.length + 2, tag.index)));
      open = null;
    }
  }
  return contents;
}

/** How far from a tag its sentence is read. */
const REACH = 200;
