import { onlyReads } from "../text/shell";
import type { ExtractedError } from "../types/errors";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import { describeError } from "./error-history";

const ERRORS_PER_COMMAND = 20;
const ERRORS_KEPT = 60;
/** A mistyped command is never run again, and its error must not stay for ever. */
const TURNS_KEPT = 5;

/** One command that the agent ran. No errors means that it passed. */
export interface ToolRun {
  source: string;
  errors: ExtractedError[];
}

/** A command's newest run takes the place of its earlier ones. Gives the same state when there is nothing to record. */
export function withToolRun(state: RalphState, { source, errors }: ToolRun): RalphState {
  const before = state.conversation.toolErrors;
  const others = before.filter((error) => error.source !== source);
  if (errors.length === 0 && others.length === before.length) return state;
  const added = errors
    .slice(0, ERRORS_PER_COMMAND)
    .map((error) => ({ ...error, kind: "tool" as const, source, iteration: state.iteration }));
  const toolErrors = [...added, ...others].slice(0, ERRORS_KEPT);
  const newest = toolErrors[0] ?? state.errors.find(({ kind }) => kind !== "tool");
  return {
    ...state,
    lastError: newest ? describeError(newest) : null,
    conversation: { ...state.conversation, toolErrors },
  };
}

export function toolErrorsOfTurn({ conversation, iteration }: RalphState): Pick<Turn, "errors" | "earlierErrors"> {
  return {
    errors: conversation.toolErrors.filter((error) => error.iteration === iteration),
    earlierErrors: conversation.toolErrors.filter((error) => error.iteration !== iteration),
  };
}

/** After a turn: those that the feedback still shows as the tool's, and not the ones that a check has taken over. */
export function lastingToolErrors({
  conversation,
  errors,
  iteration,
}: RalphState): RalphState["conversation"]["toolErrors"] {
  const shown = new Set(errors.filter(({ kind }) => kind === "tool").map(({ fingerprint }) => fingerprint));
  return conversation.toolErrors.filter(
    (error) => shown.has(error.fingerprint) && !onlyReads(error.source) && iteration - error.iteration < TURNS_KEPT,
  );
}
