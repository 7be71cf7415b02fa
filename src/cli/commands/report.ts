import { type Command, Option } from "commander";
import type { ReportFormat } from "../../views/report";

export function registerReport(program: Command): void {
  program
    .command("report")
    .description("write a loop's report as one HTML file, or as Markdown for a pull request")
    .argument("[name]", "the loop; by default the running one, or the latest")
    .option("--out <file>", "where to write it (default: .msw/ralph/reports/NAME.html)")
    .addOption(new Option("--format <format>", "md is printed, unless --out is given").choices(["html", "md"]))
    .action(async (name: string | undefined, { out, format }: { out?: string; format?: ReportFormat }) => {
      const { findLoop, findProjectRoot } = await import("../../execution/catalog");
      const { renderReport, writeReport } = await import("../../views/report");
      const found = findLoop(findProjectRoot(process.cwd()), name);
      if (format === "md" && out === undefined) process.stdout.write(await renderReport(found, format));
      else process.stdout.write(`${await writeReport(found, { out, format })}\n`);
    });
}
