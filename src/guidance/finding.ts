import { plainText, truncate } from "../text/text";
import type { GuidanceNote } from "../types/guidance";

/** An answer from any source. */
export type Finding = Omit<GuidanceNote, "fingerprint">;

/** More than feedback has room for; the log holds the rest. */
const LONGEST_NOTE = 6000;

/** A finding in a form that is fit for the state file. */
export function noteFor(fingerprint: string, { text, source }: Finding): GuidanceNote {
  return { fingerprint, text: truncate(plainText(text), LONGEST_NOTE), source: plainText(source) };
}
