import * as z from "zod/mini";
import { parseNotebook } from "../text/notebook-url";
import { collapseWhitespace } from "../text/text";
import { parseDuration } from "../text/units";

/** A kind of value that an option takes. */
export interface ValueKind {
  placeholder: string;
  /** Completes "needs …" in an error. */
  expected: string;
  /** Its form in a config file, which is then read as text. */
  json: z.ZodMiniType;
  /** Null for text that is not such a value. */
  read: (text: string) => string | number | null;
}

export function wholeNumber(least: number): ValueKind {
  return {
    placeholder: "N",
    expected: `a whole number, ${least} or more`,
    json: z.int().check(z.gte(least)),
    read: (text) => (/^\d{1,15}$/.test(text) && Number(text) >= least ? Number(text) : null),
  };
}

export function anyText(placeholder: string, expected: string): ValueKind {
  return {
    placeholder,
    expected,
    json: z.string(),
    read: (text) => (text.trim() === "" || text.includes("\0") ? null : text),
  };
}

export function oneOf(...choices: string[]): ValueKind {
  return {
    placeholder: choices.join("|"),
    expected: `one of ${choices.join(", ")}`,
    json: z.enum(choices),
    read: (text) => choices.find((choice) => choice === text.toLowerCase()) ?? null,
  };
}

export const duration: ValueKind = {
  placeholder: "DURATION",
  expected: "a duration with a unit, such as 30s, 5m or 2h (24d at most)",
  json: z.string(),
  read: parseDuration,
};

export const dollars: ValueKind = {
  placeholder: "USD",
  expected: "an amount above 0, such as 5 or 0.50",
  json: z.number().check(z.gt(0)),
  read: (text) => (/^\$?\d{0,9}\.?\d{1,9}$/.test(text) && Number(text.replace("$", ""))) || null,
};

export const promiseText: ValueKind = {
  placeholder: "TEXT",
  expected: "1 to 500 characters, without the <promise> tags",
  json: z.nullable(z.string()),
  read: (text) => (text.length > 500 || /<\/?promise>/i.test(text) ? null : collapseWhitespace(text) || null),
};

export const notebook: ValueKind = {
  placeholder: "URL_OR_ID",
  expected: "a notebook's id, or its URL (https://notebooklm.google.com/notebook/ID)",
  json: z.string(),
  read: (text) => parseNotebook(text)?.url ?? null,
};

export const command = anyText("CMD", "a command, in quotes if it has spaces");
export const path = anyText("PATH", "a path");
