import type { Verdict } from "../core/budgets";
import { NO_USAGE } from "../core/usage";
import { errorFrom } from "../errors";
import { messageOf } from "../types/ralph-error";
import type { Turn } from "../types/turn";
import type { AgentExecutionResult, AgentRunner, IterationContext } from "./types/runners";
import { ABORTED, unlessAborted } from "./unless-aborted";

export interface Assignment {
  context: IterationContext;
  /** The detected checks' command lines. */
  commands: string[];
  notice(message: string): void;
}

export type Attempt =
  | { kind: "turn"; result: AgentExecutionResult; turn: Turn }
  /** Another iteration cannot help. */
  | { kind: "hopeless"; verdict: Verdict }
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
