import { closeSync, existsSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { formatBytes } from "../text/units";
import { orNull } from "./folder";

/** A check that prints in an endless loop must not fill the disk before its time is up. */
const MOST_BYTES = 1024 * 1024 * 1024;

export interface LogFile {
  write(chunk: Buffer): void;
  /** False when there is no log to point to. */
  close(): boolean;
}

/** Never throws: a check's verdict does not depend on its log. */
export function openLog(path: string): LogFile {
  const descriptor = orNull(() => {
    mkdirSync(dirname(path), { recursive: true });
    return openSync(path, "w");
  });
  if (descriptor === null) return { write: () => {}, close: () => false };
  let bytes = 0;
  let failed = false;
  return {
    write(chunk: Buffer): void {
      if (failed || bytes > MOST_BYTES) return;
      bytes += chunk.length;
      const data = bytes > MOST_BYTES ? `\n[ralph: the log stops at ${formatBytes(MOST_BYTES)}]\n` : chunk;
      failed = orNull(() => writeFileSync(descriptor, data)) === null;
    },
    close(): boolean {
      orNull(() => closeSync(descriptor));
      return !failed && existsSync(path);
    },
  };
}
