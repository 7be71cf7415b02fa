import { CANCELLED } from "../core/lifecycle";
import { RunControl } from "./control";
import { drive } from "./drive";
import type { Job } from "./job";
import { joinQueue, type Place, Progress } from "./job";
import { unlessAborted } from "./qa";
import { bareResult } from "./result";
import type { IterationResult, IterationStatus } from "./types";

/** A task from the call of `execute` to its result: it waits for the work tree, is driven, and answers controls. */
export class Run {
  readonly result: Promise<IterationResult>;
  readonly #job: Job;
  #isWaiting: boolean;
  #ending: Pick<IterationStatus, "state" | "elapsedMs"> | null = null;

  /** Throws `already_running`. Calls none of the caller's functions before it has returned. */
  constructor(parts: Omit<Job, "control" | "progress">) {
    const place = joinQueue(parts.root, parts.task.taskId);
    const progress = new Progress(parts.task.taskId, parts.options.onEvent);
    const control = new RunControl((isPaused) => progress.emit({ type: isPaused ? "paused" : "resumed" }));
    this.#job = { ...parts, control, progress };
    this.#isWaiting = place.ready !== null;
    this.result = this.#run(place);
  }

  status(): IterationStatus {
    const { task, options, control, progress } = this.#job;
    return {
      taskId: task.taskId,
      state: control.isPaused ? "paused" : this.#isWaiting ? "pending" : "running",
      phase: this.#ending ? "ended" : progress.phase,
      currentIteration: progress.iteration,
      maxIterations: options.settings.maxIterations,
      elapsedMs: control.elapsedMs,
      ...this.#ending,
    };
  }

  setPaused(isPaused: boolean): void {
    if (!this.#ending) this.#job.control.setPaused(isPaused);
  }

  readonly abort = (): void => {
    if (!this.#ending) this.#job.control.stop(CANCELLED);
  };

  async #run(place: Place): Promise<IterationResult> {
    const { options, control, progress } = this.#job;
    if (options.signal?.aborted) this.abort();
    options.signal?.addEventListener("abort", this.abort);
    let result: IterationResult | undefined;
    try {
      await unlessAborted(control.signal, () => place.ready);
      this.#isWaiting = false;
      result = control.ending ? bareResult(this.#job, control.ending) : await drive(this.#job);
    } finally {
      this.#ending = { state: result?.state ?? "failed", elapsedMs: result?.durationMs ?? control.elapsedMs };
      options.signal?.removeEventListener("abort", this.abort);
      place.leave();
    }
    progress.emit({ type: "end", result });
    return result;
  }
}
