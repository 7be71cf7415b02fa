const SUMMARY_END = "\0\0";
/** Only a header starts a line like this: each line of content has a sign or a space in front. */
const SECTION_START = "\ndiff --git ";

export interface DiffListener {
  /** The `-z` records that come before the patches. Called once. */
  onSummary(fields: string[]): void;
  /** One file's header and hunks, in the order of the summary. Null when it was longer than the limit. */
  onSection(text: string | null): void;
}

/** Cuts the output of `git diff-tree -z --raw --patch` into pieces as it comes. Text is one character a byte. */
export class DiffStream {
  readonly #listener: DiffListener;
  readonly #sectionLimit: number;
  #inSummary = true;
  #piece: string | null = "";
  /** Held back, because a boundary may lie across two chunks. */
  #tail = "";

  constructor(listener: DiffListener, sectionLimit: number) {
    this.#listener = listener;
    this.#sectionLimit = sectionLimit;
  }

  write(chunk: Buffer): void {
    let text = this.#tail + chunk.toString("latin1");
    for (;;) {
      const end = text.indexOf(this.#inSummary ? SUMMARY_END : SECTION_START);
      if (end < 0) break;
      this.#append(text.slice(0, end + 1));
      text = text.slice(end + (this.#inSummary ? SUMMARY_END.length : 1));
      this.#emit();
    }
    this.#append(text.slice(0, -SECTION_START.length));
    this.#tail = text.slice(-SECTION_START.length);
  }

  end(): void {
    this.#append(this.#tail);
    this.#emit();
  }

  #append(text: string): void {
    if (this.#piece === null) return;
    this.#piece += text;
    if (!this.#inSummary && this.#piece.length > this.#sectionLimit) this.#piece = null;
  }

  #emit(): void {
    if (this.#inSummary) this.#listener.onSummary((this.#piece ?? "").split("\0").slice(0, -1));
    else this.#listener.onSection(this.#piece);
    this.#inSummary = false;
    this.#piece = "";
  }
}
