import type { AgentResult } from "../agents/agent";
import { claude } from "../agents/claude";
import { retryTime } from "../agents/failures";
import { addUsage, totalTokens } from "../core/budgets";
import { waitUntil } from "../system/run-process";
import { formatDuration } from "../text/units";
import type { Usage } from "../types/usage";
import { type Assignment, type Attempt, attemptOf } from "./agent";
import type { IterationContext } from "./types";

/** A fresh Claude Code for each iteration. A rate limit is waited out within the time limit, and costs no iteration. */
export async function claudeWorker({ context, commands, notice }: Assignment): Promise<Attempt> {
  const { signal, projectPath: cwd } = context;
  const request = { prompt: promptFor(context), cwd, args: [], checks: commands, signal, onEvent: () => {} };
  let usage: Usage | null = null;
  for (let attempt = 1; ; attempt++) {
    const result = await claude.start(request).result;
    usage = usage && result.usage ? addUsage(usage, result.usage) : (usage ?? result.usage);
    if (result.kind !== "limited") return attemptFrom({ ...result, usage });
    const retryAt = retryTime({ resetAt: result.resetAt, attempt, now: Date.now() });
    notice(`${result.detail} Trying again in ${formatDuration(retryAt - Date.now())}.`);
    // After an abort, the next start gives `aborted` at once.
    await waitUntil(() => Date.now() >= retryAt, signal);
  }
}

function promptFor({ prompt, freshContext }: IterationContext): string {
  if (freshContext === undefined || freshContext === null) return prompt;
  const text = typeof freshContext === "string" ? freshContext : JSON.stringify(freshContext, null, 2);
  return `${prompt}\n\n## Context\n${text}`;
}

function attemptFrom(result: Exclude<AgentResult, { kind: "limited" }>): Attempt {
  const { usage } = result;
  const tokens = usage && { tokensUsed: totalTokens(usage) };
  switch (result.kind) {
    case "aborted":
      return { kind: "aborted" };
    case "unavailable":
      return { kind: "hopeless", ending: { reason: "agent_unavailable", detail: `${result.detail} ${result.fix}` } };
    case "crashed":
      return attemptOf({ success: false, summary: result.detail, ...tokens }, { usage });
    case "finished": {
      const { finalMessage, usedTools, deniedTools } = result;
      return attemptOf({ success: true, summary: finalMessage, ...tokens }, { usage, usedTools, deniedTools });
    }
  }
}
