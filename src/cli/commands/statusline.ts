import type { Command } from "commander";

/** Claude Code writes its JSON at once. A pipe that stays open and silent is some other caller's. */
const INPUT_WAIT_MS = 300;
const LONGEST_INPUT = 1_000_000;

export function registerStatusline(program: Command): void {
  program
    .command("statusline")
    .description("print one line for Claude Code's status line")
    .action(async () => {
      try {
        const { statusLine } = await import("../../views/statusline");
        const line = statusLine(await readInput(), process.cwd());
        if (line !== "") process.stdout.write(`${line}\n`);
      } catch {
        // The status line has no room for an error. `ralph status` reads the same files and names the fault.
      }
    });
}

function readInput(): Promise<string> {
  const { stdin } = process;
  if (stdin.isTTY) return Promise.resolve("");
  return new Promise((resolve) => {
    let text = "";
    // Timers run before input is read, so on a busy machine the input gets one more turn.
    const timer = setTimeout(() => setImmediate(finish), INPUT_WAIT_MS);
    function finish(): void {
      clearTimeout(timer);
      stdin.destroy();
      resolve(text);
    }
    stdin.setEncoding("utf8").on("end", finish).on("error", finish);
    stdin.on("data", (chunk) => {
      text += chunk;
      if (text.length > LONGEST_INPUT) finish();
    });
  });
}
