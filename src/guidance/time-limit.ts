import type { LoopSettings } from "../types/settings";

/** Runs `work` with a signal that aborts at --guidance-timeout, or when `cancel` does. */
export async function withinTimeLimit<T>(
  { settings, signal: cancel }: { settings: LoopSettings; signal?: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // Not AbortSignal.any with AbortSignal.timeout: Node 20 may collect that timer before it fires.
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const timer = setTimeout(abort, settings.guidanceTimeoutMs);
  if (cancel?.aborted) abort();
  cancel?.addEventListener("abort", abort);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    cancel?.removeEventListener("abort", abort);
  }
}
