import type { Verdict } from "../core/budgets";
import { paused } from "../core/lifecycle";
import type { Loop } from "../execution/loop";
import { resumeLoop } from "../execution/resume";
import { messageOf, RalphError } from "../types/ralph-error";
import type { Emit } from "./events";
import { Inbox, type Order } from "./inbox";
import type { Note, NoteSource } from "./supervision";

export const PAUSED_BY_USER = 'Paused with "ralph pause".';
export const STOPPED_BY_USER: Verdict = { reason: "cancelled", detail: 'Cancelled with "ralph stop".' };

/** Carries out the orders in a run's inbox, and holds its notes until a turn has read them. */
export class Mailroom implements NoteSource {
  isPaused = false;
  private readonly inbox: Inbox;
  private announced = new Set<string>();

  constructor(
    private readonly loop: Loop,
    private readonly host: { emit: Emit; stop(verdict: Verdict): void },
  ) {
    this.inbox = new Inbox(loop.dir, (text) => host.emit({ type: "warning", text }));
  }

  sort(): void {
    const { notes, orders } = this.inbox.read();
    this.announce(notes);
    for (const order of orders) {
      this.obey(order);
      this.inbox.remove([order]);
    }
  }

  pending(): Note[] {
    try {
      return this.announce(this.inbox.pending());
    } catch {
      return []; // The next `sort` meets the same fault, and ends the run.
    }
  }

  remove(notes: Note[]): void {
    this.inbox.remove(notes);
  }

  private announce(notes: Note[]): Note[] {
    const fresh = notes.filter(({ id }) => !this.announced.has(id));
    this.announced = new Set(notes.map(({ id }) => id));
    for (const { kind, text } of fresh) this.host.emit({ type: "note_received", kind, text });
    return notes;
  }

  private obey({ type }: Order): void {
    if (type === "stop") this.host.stop(STOPPED_BY_USER);
    else if (type === "pause" && !this.isPaused) this.pause();
    else if (type === "resume" && this.isPaused) this.resume();
  }

  private pause(): void {
    const state = this.loop.store.change((current) => paused(current, PAUSED_BY_USER, Date.now()));
    this.isPaused = state.active;
    if (this.isPaused) this.host.emit({ type: "paused", name: state.name });
  }

  private resume(): void {
    try {
      resumeLoop(this.loop.store);
    } catch (error) {
      if (!(error instanceof RalphError)) throw error;
      this.host.emit({ type: "warning", text: `Still paused. ${messageOf(error)}` });
      return;
    }
    this.isPaused = false;
    this.host.emit({ type: "resumed" });
  }
}
