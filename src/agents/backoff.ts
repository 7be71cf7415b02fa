const FIRST_BACKOFF_MS = 5000;
const LONGEST_BACKOFF_MS = 10 * 60_000;
/** The service's clock is not ours. */
const RESET_MARGIN_MS = 2000;

/** When to try again after the `attempt`th limit in a row. */
export function retryTime({ resetAt, attempt, now }: { resetAt: number | null; attempt: number; now: number }): number {
  if (resetAt !== null && resetAt > now && attempt === 1) return resetAt + RESET_MARGIN_MS;
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
  return Math.max(now + backoff, (resetAt ?? 0) + RESET_MARGIN_MS);
}
