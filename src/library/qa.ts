import type { Check, CheckResult } from "../types/errors";
import { messageOf } from "../types/ralph-error";
import { type Identified, identify } from "./errors";
import type { ErrorEntry, QAResult, QARunner, StepContext } from "./types";

export const QA_STEPS = ["build", "lint", "test", "review"] as const;
type Step = (typeof QA_STEPS)[number];

/** A caller's QA functions as the engine's checks. */
export class QASteps {
  readonly checks: (Check & { kind: Step })[];
  readonly #runner: QARunner;
  /** The last run's errors as the caller wrote them, by fingerprint. The engine keeps only the fields that it knows. */
  readonly given = new Map<string, ErrorEntry>();

  constructor(runner: QARunner) {
    this.#runner = runner;
    this.checks = QA_STEPS.filter((step) => runner[step]).map((kind) => ({ kind, command: `qaRunner.${kind}` }));
  }

  async run(context: StepContext, onStep: (step: Step) => void): Promise<CheckResult[]> {
    this.given.clear();
    const results: CheckResult[] = [];
    for (const check of this.checks) {
      const skip =
        context.signal.aborted || results.some(({ kind, status }) => kind === "build" && status !== "passed");
      if (!skip) onStep(check.kind);
      const started = Date.now();
      const errors = skip ? ABORTED : await this.#errorsOf(check.kind, context);
      const result = { ...check, exitCode: null, durationMs: Date.now() - started, logPath: null, tests: null };
      if (errors === ABORTED) results.push({ ...result, status: "skipped", errors: [] });
      else results.push({ ...result, status: errors.length > 0 ? "failed" : "passed", errors: this.#keep(errors) });
    }
    return results;
  }

  /** None when the step passed, and at least one when it did not. */
  async #errorsOf(step: Step, context: StepContext): Promise<Identified[] | typeof ABORTED> {
    try {
      const result = await unlessAborted(context.signal, () => this.#runner[step]?.({ ...context }));
      return result === ABORTED ? ABORTED : identify(failuresIn(step, result), step);
    } catch (error) {
      return identify([messageOf(error) || `The ${step} step threw.`]);
    }
  }

  #keep(errors: Identified[]): CheckResult["errors"] {
    return errors.map(({ file, line, message, fingerprint, entry }) => {
      if (!this.given.has(fingerprint)) this.given.set(fingerprint, entry);
      return { file, line, message, fingerprint };
    });
  }
}

function failuresIn(step: Step, result: QAResult | undefined): readonly unknown[] {
  if (typeof result?.success !== "boolean") return [`qaRunner.${step} must return { success, errors }.`];
  if (result.success) return [];
  return Array.isArray(result.errors) && result.errors.length > 0
    ? result.errors
    : [`The ${step} step failed and reported no errors.`];
}

export const ABORTED = Symbol("aborted");

/** Waits for a caller's function, but not past the signal: it may ignore that and never settle. */
export function unlessAborted<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T | typeof ABORTED> {
  if (signal.aborted) return Promise.resolve(ABORTED);
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(ABORTED);
    signal.addEventListener("abort", giveUp, { once: true });
    new Promise<T>((settle) => settle(work()))
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", giveUp));
  });
}
