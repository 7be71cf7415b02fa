import type { Verdict } from "../core/budgets";
import { CANCELLED } from "../core/lifecycle";
import type { Emit } from "./events";

/** Something that the user wants the agent to read. A `steer` may enter a running turn; a `followup` waits. */
export interface Note {
  id: string;
  kind: "steer" | "followup";
  text: string;
}

export interface NoteSource {
  /** Oldest first. It is asked while the state is locked, so it must not write the state. */
  pending(): Note[];
  /** A turn that read these has ended well. */
  remove(notes: Note[]): void;
}

/** What the host of a run gives to each loop that it drives. */
export interface Supervision {
  /** Its reason is a `Verdict`: how the loop is to end. */
  signal: AbortSignal;
  emit: Emit;
  notes: NoteSource;
  isPaused(): boolean;
}

export function verdictOf({ reason }: AbortSignal): Verdict {
  return typeof reason?.detail === "string" ? reason : CANCELLED;
}
