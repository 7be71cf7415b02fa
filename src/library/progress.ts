import { messageOf } from "../types/ralph-error";
import type { IterationEvent, IterationHistoryEntry, IterationOptions, IterationPhase } from "./types/iterator";

type WithoutTask<T> = T extends unknown ? Omit<T, "taskId"> : never;

/** Where a run stands and what it has done. Each change is an event for the caller. */
export class Progress {
  phase: IterationPhase = "starting";
  iteration = 0;
  /** Of the last iteration that was committed, even if its QA was cut short. */
  lastCommit: string | undefined;
  readonly history: IterationHistoryEntry[] = [];
  readonly notices: string[] = [];
  readonly #taskId: string;
  readonly #listener: IterationOptions["onEvent"];

  constructor(taskId: string, listener: IterationOptions["onEvent"]) {
    this.#taskId = taskId;
    this.#listener = listener;
  }

  startIteration(iteration: number): void {
    this.iteration = iteration;
    this.emit({ type: "iteration_start", iteration });
  }

  enter(phase: IterationPhase): void {
    if (phase === this.phase) return;
    this.phase = phase;
    this.emit({ type: "phase", iteration: this.iteration, phase });
  }

  endIteration(entry: IterationHistoryEntry): void {
    this.history.push(entry);
    this.emit({ type: "iteration_end", iteration: entry.iteration, entry });
  }

  notice(...messages: string[]): void {
    this.notices.push(...messages);
    for (const message of messages) this.emit({ type: "notice", message });
  }

  /** A listener that throws or rejects must not end the run. */
  emit(event: WithoutTask<IterationEvent>): void {
    const note = (error: unknown): void => {
      const message = `onEvent threw: ${messageOf(error)}`;
      if (!this.notices.includes(message)) this.notices.push(message);
    };
    try {
      Promise.resolve(this.#listener?.({ ...event, taskId: this.#taskId })).catch(note);
    } catch (error) {
      note(error);
    }
  }
}
