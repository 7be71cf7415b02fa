import type { Groups, Place } from "./finding";
import { isInside, isLibrary } from "./paths";

export interface Match {
  at: number;
  text: string;
  groups: Groups;
}

export interface Block extends Match {
  body: string[];
}

/** No diagnostic needs more, and it bounds what any pattern can cost. */
const LONGEST_LINE = 2000;

/**
 * One program's output, which the formats read in turn. A line that is taken is blank from then on, so every
 * format passes over each line a fixed number of times, and no error is read twice.
 */
export class Log {
  /** Every line in full, taken or not. */
  readonly original: readonly string[];
  private readonly lines: string[];
  readonly cwd: string | undefined;

  constructor(lines: readonly string[], cwd: string | undefined) {
    this.original = lines;
    this.lines = lines.map((line) => line.slice(0, LONGEST_LINE));
    this.cwd = cwd;
  }

  line(at: number): string {
    return this.lines[at] ?? "";
  }

  has(pattern: RegExp): boolean {
    return !this.find(pattern).next().done;
  }

  /** The lines that match, left in place. */
  *find(pattern: RegExp): Generator<Match> {
    for (let at = 0; at < this.lines.length; at++) {
      const text = this.lines[at];
      const match = text ? pattern.exec(text) : null;
      if (text && match) yield { at, text, groups: match.groups ?? {} };
    }
  }

  take(at: number): void {
    this.lines[at] = "";
  }

  /** Takes line `at` and those after it until one `ends` it, and returns the latter. */
  takeBody(at: number, ends: (line: string, at: number) => boolean): string[] {
    let end = at + 1;
    while (end < this.lines.length && !ends(this.line(end), end)) end++;
    const body = this.lines.slice(at + 1, end);
    this.lines.fill("", at, end);
    return body;
  }

  /** Takes each line that matches `start`, with its body: up to the next start, or a line that matches `end`. */
  takeBlocks(start: RegExp, end: RegExp): Block[] {
    const ends = (line: string): boolean => start.test(line) || end.test(line);
    return Array.from(this.find(start), (match) => ({ ...match, body: this.takeBody(match.at, ends) }));
  }

  takeLines(pattern: RegExp): Match[] {
    const matches = [...this.find(pattern)];
    for (const { at } of matches) this.take(at);
    return matches;
  }

  /** The first place that is the project's own code, given a stack's frames from the innermost outwards. */
  ownPlace(frames: readonly Place[]): Place | undefined {
    const own = frames.filter(({ file }) => !isLibrary(file, this.cwd));
    return own.find(({ file }) => isInside(file, this.cwd)) ?? own[0];
  }
}
