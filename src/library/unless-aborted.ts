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
