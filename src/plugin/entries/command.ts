import {
  acceptCommand,
  askCommand,
  cancelCommand,
  pauseCommand,
  resumeCommand,
  rollbackCommand,
  startCommand,
} from "../commands";
import { type Hook, runHook } from "../protocol";
import { reportCommand, statusCommand } from "../show";

/** One for each file in commands/. */
const COMMANDS: Record<string, Hook["handle"]> = {
  "ralph:ralph-loop": startCommand,
  "ralph:ralph-cancel": cancelCommand,
  "ralph:cancel-ralph": cancelCommand,
  "ralph:ralph-pause": pauseCommand,
  "ralph:ralph-resume": resumeCommand,
  "ralph:ralph-rollback": rollbackCommand,
  "ralph:ralph-accept": acceptCommand,
  "ralph:ralph-status": statusCommand,
  "ralph:ralph-report": reportCommand,
  "ralph:ralph-ask": askCommand,
};

runHook({
  handle: (event) => COMMANDS[event.command_name]?.(event) ?? null,
  onFailure: (problem, event) => ({
    reply: event?.command_name === "ralph:ralph-loop" ? `No loop was started. ${problem}` : problem,
  }),
});
