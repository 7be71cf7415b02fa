import { mkdirSync, realpathSync, rmdirSync, statSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, RalphError } from "../types/ralph-error";
import { writing } from "./files";

/** A lock is held for milliseconds. One this old belongs to a process that was killed. */
const STALE_MS = 5000;
const GIVE_UP_MS = 30_000;
/** All that proper-lockfile calls. Left to itself it copies the whole of node:fs, which loads every lazy part. */
const LOCK_FS = { mkdirSync, realpathSync, rmdirSync, statSync, utimesSync };

/** Runs `work` while holding `<path>.lock`. The work must be quick: no git, no checks. */
export function withLock<T>(path: string, work: () => T): T {
  const release = writing(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    return acquire(path);
  });
  try {
    return work();
  } finally {
    release();
  }
}

/** For a process that has time on its hands now, and will lock and write later. */
export function preloadWriters(): void {
  require("proper-lockfile");
  require("write-file-atomic");
}

function acquire(path: string): () => void {
  // Not imported: loading it adds signal handlers, and importing ralph must change nothing in a program.
  const { lockSync } = require("proper-lockfile") as typeof import("proper-lockfile");
  const deadline = Date.now() + GIVE_UP_MS;
  for (;;) {
    try {
      return lockSync(path, { realpath: false, stale: STALE_MS, fs: LOCK_FS, onCompromised: () => {} });
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
      if (Date.now() > deadline) {
        throw new RalphError("locked", `${path}.lock has been held for 30s. If no ralph is running, delete it.`);
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2 + Math.random() * 20);
    }
  }
}
