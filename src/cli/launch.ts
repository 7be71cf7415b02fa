import type { Command } from "commander";
import type { LoggedEvent } from "../runner/events";
import { EXIT_CODES, STANDING } from "../runner/exit-codes";
import type { RalphState } from "../types/state";
import type { Display } from "./display";

export interface LaunchFlags {
  detach?: boolean;
  json?: boolean;
}

export function addLaunchOptions(command: Command): Command {
  return command
    .option("--detach", "Return once the loop has started, and leave it running")
    .option("--json", "Print events as JSON, one a line");
}

/** Hosts a run in this process, or with --detach in another. It shows the events and sets the exit code. */
export async function launch(
  flags: LaunchFlags,
  host: (onEvent: (event: LoggedEvent) => void, display: Display) => Promise<RalphState>,
): Promise<void> {
  const display = (await import("./display")).openDisplay(flags);
  try {
    if (flags.detach) process.exitCode = await (await import("./detach")).detach(display);
    else process.exitCode = EXIT_CODES[STANDING[(await host(display.show, display)).end?.reason ?? "error"]];
  } finally {
    display.close();
  }
}
