import type { Command } from "commander";
import { codeOf, messageOf } from "../../core/failure";
import type { FoundLoop } from "../../execution/catalog";

export function registerStatus(program: Command): void {
  program
    .command("status")
    .description("show how a loop stands, and what to type next")
    .argument("[name]", "the loop; by default the running one, or the latest")
    .option("--json", "print it as JSON")
    .action(showStatus);
}

async function showStatus(name: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { findLoop, findProjectRoot } = await import("../../execution/catalog");
  let found: FoundLoop | null = null;
  let text = "";
  try {
    found = findLoop(findProjectRoot(process.cwd()), name);
  } catch (error) {
    // That a project has no loop is an answer. That it has none of the name asked for is a mistake.
    if (name !== undefined || codeOf(error) !== "not_found") throw error;
    text = messageOf(error);
  }
  if (json) {
    const { statusJson } = await import("../../views/status-json");
    text = JSON.stringify(statusJson(found), null, 2);
  } else if (found) {
    const { statusText } = await import("../../views/status");
    const { stdoutScreen } = await import("../../views/terminal");
    text = statusText(found, stdoutScreen());
  }
  process.stdout.write(`${text}\n`);
}
