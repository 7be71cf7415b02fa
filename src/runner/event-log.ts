import { appendFileSync, closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { LineSplitter } from "../agents/lines";
import { unlessMissing, writing } from "../system/files";
import { LIMITS } from "../text/units";
import { type LoggedEvent, parseEvent } from "./events";

const LINE_FEED = 0x0a;
const CHUNK_BYTES = 256 * 1024;

const logPath = (loopDir: string): string => join(loopDir, "events.jsonl");

/** Appends to `events.jsonl`. It keeps the file open, so it never makes again a folder that was deleted. */
export class EventLog {
  private readonly path: string;
  private readonly file: number;

  constructor(loopDir: string) {
    this.path = logPath(loopDir);
    this.file = writing(this.path, () => openSync(this.path, "a+"));
    if (endsMidLine(this.file)) this.write("\n");
  }

  append(event: LoggedEvent): void {
    this.write(`${JSON.stringify(event)}\n`);
  }

  private write(text: string): void {
    writing(this.path, () => appendFileSync(this.file, text));
  }

  close(): void {
    closeSync(this.file);
  }
}

/** As it may after `kill -9`. */
function endsMidLine(file: number): boolean {
  const { size } = fstatSync(file);
  const last = Buffer.alloc(1);
  return size > 0 && readSync(file, last, 0, 1, size - 1) === 1 && last[0] !== LINE_FEED;
}

/** Each call of the function that it returns passes on the events that were added since the last. */
export function eventReader(
  loopDir: string,
  onEvent: (event: LoggedEvent) => void,
  { lastBytes = Infinity } = {},
): () => void {
  // Twice the limit, since a record of that size is logged inside an event.
  const lines = new LineSplitter(2 * LIMITS.eventBytes, (line) => {
    const event = parseEvent(line);
    if (event) onEvent(event);
  });
  // The first line may then be the end of an event, and is passed over like any other that cannot be read.
  let offset = Math.max(0, (unlessMissing(() => statSync(logPath(loopDir)).size) ?? 0) - lastBytes);
  return () => {
    const file = unlessMissing(() => openSync(logPath(loopDir), "r"));
    if (file === null) return;
    try {
      for (;;) {
        const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
        const length = readSync(file, chunk, 0, CHUNK_BYTES, offset);
        if (length === 0) return;
        offset += length;
        lines.push(chunk.subarray(0, length));
      }
    } finally {
      closeSync(file);
    }
  };
}
