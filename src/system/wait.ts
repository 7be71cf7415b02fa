import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 100;

/** It polls, because one long timer would stand still while the machine sleeps. An abort ends the wait. */
export async function waitUntil(isOver: () => boolean, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted && !isOver()) await sleep(POLL_MS);
}
