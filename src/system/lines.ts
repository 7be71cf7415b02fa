const LF = 0x0a;

/** Cuts a byte stream into lines at LF only: agents send U+2028 raw, and `readline` splits on it in some releases. */
export class LineSplitter {
  private parts: Buffer[] = [];
  private bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
  ) {}

  /** False when a line has grown past the limit. That line is dropped, and the rest of the chunk with it. */
  push(chunk: Buffer): boolean {
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(LF, start);
      const end = found === -1 ? chunk.length : found;
      this.parts.push(chunk.subarray(start, end));
      this.bytes += end - start;
      if (this.bytes > this.maxBytes) {
        this.clear();
        return false;
      }
      if (found !== -1) this.giveLine();
      start = end + 1;
    }
    return true;
  }

  /** Gives a last line that had no line feed. */
  end(): void {
    if (this.bytes > 0) this.giveLine();
  }

  private giveLine(): void {
    const line = Buffer.concat(this.parts, this.bytes).toString();
    this.clear();
    this.onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
  }

  private clear(): void {
    this.parts = [];
    this.bytes = 0;
  }
}
