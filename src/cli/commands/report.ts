import { type Command, Option } from "commander";
import type { ReportFormat } from "../../views/report";
import { loopNamed } from "../arguments";
import { say } from "../output";

export function registerReport(program: Command): void {
  program
    .command("report")
    .description("write a loop's report: one HTML file, or Markdown")
    .argument("[name]")
    .option("--out <file>", "Where to write it (default: .msw/ralph/reports/NAME.html)")
    .addOption(new Option("--format <format>", "Markdown is printed, unless --out is given").choices(["html", "md"]))
    .action(async (name: string | undefined, { out, format }: { out?: string; format?: ReportFormat }) => {
      const found = await loopNamed(name);
      const { renderReport, writeReport } = await import("../../views/report");
      if (format === "md" && out === undefined) process.stdout.write(await renderReport(found, format));
      else say(await writeReport(found, { out, format }));
    });
}
