import type { Command } from "commander";
import { loopNamed } from "../arguments";
import { say, sayJson } from "../output";

export function registerLogs(program: Command): void {
  program
    .command("logs")
    .description("print what a loop has done")
    .argument("[name]")
    .option("-f, --follow", "Keep printing until the loop ends")
    .option("--json", "Print every event as JSON, one a line")
    .action(async (name: string | undefined, { follow = false, json }: { follow?: boolean; json?: boolean }) => {
      const found = await loopNamed(name);
      const { readHistory } = await import("../../runner/event-log");
      const { clockTime, linesFor } = await import("../display/lines");
      const readerLeft = new AbortController();
      process.stdout.once("error", () => readerLeft.abort());
      await readHistory(found, { follow, signal: readerLeft.signal }, (event) => {
        if (json) return sayJson(event);
        for (const { text, tone } of linesFor(event, { detailed: true })) say(`${clockTime(event.at)} ${text}`, tone);
      });
    });
}
