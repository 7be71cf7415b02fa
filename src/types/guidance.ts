import * as z from "zod/mini";

/** What was found for one error. */
export const guidanceNoteSchema = z.object({
  fingerprint: z.string(),
  /** Untrusted text: show it quoted. */
  text: z.string(),
  /** Where it is from, such as `NotebookLM` or `docs/api.md > Retries`. */
  source: z.string(),
});
export type GuidanceNote = z.infer<typeof guidanceNoteSchema>;

/** What guidance remembers from one stop to the next. Every field has a default, and its size is bounded. */
export const guidanceMemorySchema = z.object({
  /** Questions sent to the notebook in this loop. */
  asked: z._default(z.number(), 0),
});
export type GuidanceMemory = z.infer<typeof guidanceMemorySchema>;
