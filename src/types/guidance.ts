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

const texts = z._default(z.array(z.string()), () => []);

/** What guidance remembers from one stop to the next. Every field has a default, and its size is bounded. */
export const guidanceMemorySchema = z.object({
  /** Questions sent to the notebook in this loop. */
  asked: z._default(z.number(), 0),
  quotaSpent: z._default(z.boolean(), false),
  /** Questions that failed in a row, and the stops to let pass before the next. */
  failures: z._default(z.number(), 0),
  stopsToWait: z._default(z.number(), 0),
  /** Fingerprints whose question failed, the longest ago first. */
  unanswered: texts,
  /** Fingerprints that the docs were searched for. */
  searched: texts,
  /** Keys of the notices that the user has had. */
  told: texts,
});
export type GuidanceMemory = z.infer<typeof guidanceMemorySchema>;
