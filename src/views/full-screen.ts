/** The alternate screen, with no cursor, and no wrapping so that each line takes one row. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const HOME = "\x1b[H";
const ERASE_LINE = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";
/** q, Esc, Ctrl+C and Ctrl+D. */
const QUIT_KEYS = ["q", "Q", "\x1b", "\x03", "\x04"];
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface FullScreen {
  /** `footer` keeps its row when the window is too short for all the lines. */
  draw(lines: string[], footer: string): void;
  /** Aborted when the user asks to leave. */
  quit: AbortSignal;
  /** Puts the terminal back as it was. */
  close(): void;
}

/** Takes over the terminal that is this process's standard output. */
export function openFullScreen(): FullScreen {
  const { stdin, stdout } = process;
  const controller = new AbortController();
  const quit = (): void => controller.abort();
  const onKeys = (keys: Buffer): void => {
    if (QUIT_KEYS.includes(keys.toString())) quit();
  };
  for (const signal of SIGNALS) process.on(signal, quit);
  if (stdin.isTTY) stdin.setRawMode(true).on("data", onKeys).on("error", quit);
  stdout.on("error", quit).write(ENTER);
  return {
    quit: controller.signal,
    draw(lines, footer) {
      const rows = [...lines.slice(0, Math.max(1, (stdout.rows || 24) - 2)), footer];
      stdout.write(`${HOME}${rows.map((row) => `${ERASE_LINE}${row}\n`).join("")}${ERASE_BELOW}`);
    },
    close() {
      for (const signal of SIGNALS) process.off(signal, quit);
      if (stdin.isTTY) stdin.off("data", onKeys).setRawMode(false).pause();
      stdout.write(LEAVE);
    },
  };
}
