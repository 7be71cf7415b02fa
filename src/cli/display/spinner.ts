import { clip } from "../../views/terminal";
import { paint } from "../output";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const ERASE_LINE = "\r\x1b[2K";
// Terminals differ on how wide some characters are, and a line that has wrapped cannot be erased.
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";

/** One line that redraws itself. It changes no lasting setting of the terminal, so `kill -9` leaves that usable. */
export class Spinner {
  private describe: ((now: number) => string) | null = null;
  private timer: NodeJS.Timeout | undefined;
  private isDrawn = false;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** Null stops it. */
  follow(describe: ((now: number) => string) | null): void {
    this.describe = describe;
    if (describe) {
      this.timer ??= setInterval(() => this.draw(), FRAME_MS).unref();
      return;
    }
    clearInterval(this.timer);
    this.timer = undefined;
    this.erase();
  }

  erase(): void {
    if (this.isDrawn) this.stream.write(ERASE_LINE);
    this.isDrawn = false;
  }

  private draw(): void {
    const now = Date.now();
    const frame = FRAMES.charAt(Math.floor(now / FRAME_MS) % FRAMES.length);
    // Room is left for the ^C that the terminal echoes.
    const text = clip(this.describe?.(now) ?? "", (this.stream.columns || 80) - 5);
    this.stream.write(`${ERASE_LINE}${WRAP_OFF}${paint(frame, "yellow")} ${paint(text)}${WRAP_ON}`);
    this.isDrawn = true;
  }
}
