import * as z from "zod/mini";
import { rankErrors } from "../core/error-history";
import { formatErrors } from "../core/feedback/errors";
import type { TrackedError } from "../types/errors";
import { type Identified, identify, toEntry } from "./error-entries";
import { checked, countFromOne } from "./input";
import type { ErrorAggregatorOptions, IErrorContextAggregator } from "./types/components";
import type { ErrorEntry } from "./types/data";

const optionsSchema = z.object({ maxErrors: z._default(countFromOne, 50) });
const MILD_SEVERITIES = ["warning", "info"];

type Kept = Identified & TrackedError;

/** Collects errors, each once, and ranks them as the loop's feedback does. */
export class ErrorContextAggregator implements IErrorContextAggregator {
  readonly #maxErrors: number;
  #errors: Kept[] = [];

  constructor(options: ErrorAggregatorOptions = {}) {
    this.#maxErrors = checked("options", optionsSchema, options).maxErrors;
  }

  addErrors(errors: readonly ErrorEntry[]): void {
    const all = new Map(this.#errors.map((error) => [error.fingerprint, error]));
    const added = identify(checked("errors", z.array(z.unknown()), errors)).map((error) => ({
      ...error,
      seen: (all.get(error.fingerprint)?.seen ?? 0) + 1,
      cameBack: false,
    }));
    const kept = new Set(byImportance([...added, ...this.#errors.toReversed()]).slice(0, this.#maxErrors));
    for (const error of added) all.set(error.fingerprint, error);
    this.#errors = byImportance([...all.values()].filter((error) => kept.has(error)));
  }

  getUniqueErrors(): ErrorEntry[] {
    return this.#errors.map((error) => toEntry(error, error.entry));
  }

  formatErrorsForAgent(): string {
    const { length } = this.#errors;
    const section = { errors: this.#errors, errorCount: length, fixedCount: 0, location: "", mostListed: length };
    return formatErrors(section, Number.MAX_SAFE_INTEGER);
  }
}

export function createErrorContextAggregator(options?: ErrorAggregatorOptions): ErrorContextAggregator {
  return new ErrorContextAggregator(options);
}

function byImportance(errors: Kept[]): Kept[] {
  const mildness = ({ entry }: Kept): number => MILD_SEVERITIES.indexOf(entry.severity ?? "");
  return rankErrors(errors).sort((a, b) => mildness(a) - mildness(b));
}
