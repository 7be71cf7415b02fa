import { type Ending, NO_USAGE } from "../core/budgets";
import { answersToShow } from "../core/feedback/guidance";
import { errorFrom } from "../errors";
import { feedbackFor } from "../execution/feedback";
import type { Loop } from "../execution/loop";
import type { Diff } from "../types/git";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import type { Turn } from "../types/turn";
import { toGitDiff } from "./diff-builder";
import { entriesFor, type Job, stepContext } from "./job";
import { ABORTED, unlessAborted } from "./qa";
import type { AgentExecutionResult, AgentRunner, IterationContext } from "./types";

export interface Assignment {
  context: IterationContext;
  /** The detected checks' command lines. */
  commands: string[];
  notice(message: string): void;
}

export type Attempt =
  | { kind: "turn"; result: AgentExecutionResult; turn: Turn }
  /** Another iteration cannot help. */
  | { kind: "hopeless"; ending: Ending }
  | { kind: "aborted" };

/** Gets an agent to take one turn. It never throws, and settles soon after the context's signal fires. */
export type Worker = (assignment: Assignment) => Promise<Attempt>;

export function workerFor(agentRunner: AgentRunner): Worker {
  return async ({ context }) => {
    try {
      const result = await unlessAborted(context.signal, () => agentRunner(context));
      if (result === ABORTED) return { kind: "aborted" };
      if (typeof result?.success === "boolean") return attemptOf(result);
      return attemptOf({ success: false, summary: "agentRunner must return an object with `success`." });
    } catch (error) {
      return attemptOf({ success: false, summary: messageOf(error) });
    }
  };
}

/** `known` is what a built-in agent can tell beyond the public result. */
export function attemptOf(result: AgentExecutionResult, known: Partial<Turn> = {}): Attempt {
  const finalMessage = String(result.summary ?? "");
  const tokens = Number(result.tokensUsed);
  const failure = errorFrom({ message: `The agent failed: ${finalMessage.trim() || "it gave no reason."}` });
  const turn: Turn = {
    finalMessage,
    usedTools: Boolean(result.filesModified?.length || result.filesCreated?.length),
    // One number cannot be split into input and output.
    usage: Number.isFinite(tokens) && tokens >= 0 ? { ...NO_USAGE, inputTokens: tokens } : null,
    objections: () => (result.success ? [] : [{ ...failure, kind: "agent", source: "the agent" }]),
    ...known,
  };
  return { kind: "turn", result, turn };
}

/** What the agent is given. `lastDiff` is the last iteration's. */
export async function buildContext(job: Job, loop: Loop, lastDiff: Diff | null): Promise<IterationContext> {
  const freshContext = await askContextManager(job);
  const stored = loop.store.require();
  const state = job.options.includePreviousErrors ? stored : withoutErrors(stored);
  const span = state.git?.lastTurn;
  const diff = job.options.includeGitDiff && span ? lastDiff : null;
  const guidance = answersToShow(state).map(({ source, text }) => `Source: ${source}\n${text}`);
  return {
    ...stepContext(job),
    previousErrors: entriesFor(job, state.errors),
    ...(diff && span && { previousDiff: toGitDiff(diff, span) }),
    ...(guidance.length > 0 && { guidance: guidance.join("\n\n") }),
    ...(freshContext !== undefined && { freshContext }),
    prompt: (await feedbackFor(loop, state, { diff })).text,
  };
}

function withoutErrors(state: RalphState): RalphState {
  return { ...state, errors: [], errorCount: 0, lastTurn: { ...state.lastTurn, fixedCount: 0 } };
}

async function askContextManager(job: Job): Promise<unknown> {
  try {
    const fresh = await unlessAborted(job.control.signal, () => job.contextManager?.getFreshContext(stepContext(job)));
    return fresh === ABORTED ? undefined : fresh;
  } catch (error) {
    job.progress.notice(`Iteration ${job.progress.iteration} has no fresh context: ${messageOf(error)}`);
    return undefined;
  }
}
