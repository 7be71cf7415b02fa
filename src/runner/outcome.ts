import type { FailedCommand } from "../agents/agent";
import type { Verdict } from "../core/budgets";
import { errorFrom, extractErrors } from "../errors";
import { redactSecrets } from "../text/redact";
import { commandKey, effectiveExitCode } from "../text/shell";
import { oneLine, sentence } from "../text/text";
import { formatDuration } from "../text/units";
import type { ReportedError } from "../types/errors";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import type { TurnResult } from "./turn";

// From what an agent did to what the engine is told.

export type CountedResult = Extract<TurnResult, { kind: "finished" | "timed_out" }>;
type FatalResult = Extract<TurnResult, { kind: "crashed" | "unavailable" }>;

const FAILED_COMMANDS_SHOWN = 5;
const STDERR_SHOWN = 600;

export function turnFrom(result: CountedResult, state: RalphState, workDir: string): Turn {
  const { usedTools, usage } = result;
  if (result.kind === "timed_out") return { finalMessage: "", usedTools, usage, errors: [timeoutError(state)] };
  const errors = result.failedCommands.slice(-FAILED_COMMANDS_SHOWN).flatMap((failed) => errorsOf(failed, workDir));
  return { finalMessage: result.finalMessage, usedTools, usage, errors, deniedTools: result.deniedTools };
}

function timeoutError({ settings }: RalphState): ReportedError {
  const limit = formatDuration(settings.iterationTimeoutMs ?? 0);
  const message = `The turn timed out after ${limit} and was ended. Take smaller steps, and run nothing that does not exit.`;
  return { ...errorFrom({ message }), kind: "agent", source: "--iteration-timeout" };
}

function errorsOf({ command, output }: FailedCommand, cwd: string): ReportedError[] {
  const source = commandKey(command);
  return extractErrors(output, { exitCode: effectiveExitCode(command, 1), cwd }).map((error) => ({
    ...error,
    kind: "tool",
    source,
  }));
}

export function verdictFrom(result: FatalResult): Verdict {
  if (result.kind === "unavailable")
    return { reason: "agent_unavailable", detail: `${sentence(result.detail)} ${result.fix}` };
  const stderr = oneLine(redactSecrets(result.stderr).slice(-STDERR_SHOWN), STDERR_SHOWN);
  return {
    reason: "agent_crashed",
    detail: sentence(`${sentence(result.detail)}${stderr && ` Its stderr ends: ${stderr}`}`),
  };
}

/** A limit that cannot be measured would never end the loop. */
export function unmeasuredCost(result: CountedResult, { settings }: RalphState): Verdict | null {
  if (result.kind !== "finished" || settings.maxCostUsd === null || typeof result.usage?.costUsd === "number")
    return null;
  const detail =
    "The agent reports no cost for this model, so --max-cost cannot be kept. Use --max-tokens in its place.";
  return { reason: "error", detail };
}
