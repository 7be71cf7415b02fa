import type { Command } from "commander";
import { EXIT_CODES } from "../../core/endings";
import type { Diagnosis } from "../doctor";
import { paint, sayJson, type Tone } from "../output";

const TONES: Record<Diagnosis["status"], Tone> = { ok: "green", note: "yellow", fail: "red" };

export function registerDoctor(program: Command): void {
  program
    .command("doctor")
    .description("check Node, git, the config, the agents, the sandbox, the plugin and the notebook client")
    .option("--json", "Print the findings as JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const findings = await (await import("../doctor")).examineSetUp(process.cwd());
      if (findings.some(({ status }) => status === "fail")) process.exitCode = EXIT_CODES.error;
      if (json) return sayJson(findings);
      for (const { status, subject, detail } of findings) {
        process.stdout.write(
          `${paint(status.padEnd(4), TONES[status])}  ${paint(`${subject.padEnd(11)}  ${detail}`)}\n`,
        );
      }
    });
}
