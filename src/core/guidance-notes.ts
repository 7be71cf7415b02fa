import type { GuidanceNote } from "../types/guidance";
import type { RalphState } from "../types/state";

const NOTES_KEPT = 5;

/** Keeps a note for as long as its error lasts. `notes` has the newest first, and that is `notebookLmGuidance`. */
export function withGuidanceNotes(state: RalphState, notes: GuidanceNote[]): RalphState {
  // Guidance that came through IterationTracker.recordGuidance belongs to no error, and stays.
  if (notes.length === 0) return state;
  const lasting = new Set([...state.errors, ...state.uncheckedErrors].map(({ fingerprint }) => fingerprint));
  const guidanceNotes = notes.filter(({ fingerprint }) => lasting.has(fingerprint)).slice(0, NOTES_KEPT);
  return { ...state, guidanceNotes, notebookLmGuidance: guidanceNotes[0]?.text ?? null };
}

/** What the feedback quotes: each text once, however many errors it was found for. */
export function notesToShow({ guidanceNotes, notebookLmGuidance }: RalphState): GuidanceNote[] {
  const distinct = guidanceNotes.filter(
    (note, index) => guidanceNotes.findIndex(({ text }) => text === note.text) === index,
  );
  const recorded = notebookLmGuidance && !distinct.some(({ text }) => text === notebookLmGuidance);
  return recorded ? [{ fingerprint: "", text: notebookLmGuidance, source: "NotebookLM" }, ...distinct] : distinct;
}
