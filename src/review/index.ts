import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { AgentResult, Limit } from "../agents/agent";
import { addKnownUsage } from "../core/budgets";
import type { Reviewer } from "../core/reviewer";
import { writeAtomic } from "../system/files";
import { maskedLine, redactSecrets } from "../text/redact";
import { sentence } from "../text/text";
import { formatDuration } from "../text/units";
import type { Reply } from "../types/review";
import type { Usage } from "../types/usage";
import { type Call, callReviewer } from "./call";
import { type Brief, DIFF_CHARS, diffText, reviewPrompt, withReminder } from "./prompt";
import { parseReply } from "./reply";

export type { Brief } from "./prompt";
export { verdictOf } from "./verdict";

export interface ReviewRequest extends Pick<Call, "cwd" | "env"> {
  reviewer: Reviewer;
  brief: Brief;
  /** Where each prompt and reply is kept. */
  dir: string;
  /** For each call. */
  timeoutMs: number;
  signal: AbortSignal | undefined;
  /** Resolves to true once the limit has lifted. Without it, or after false, a limit is a failure. */
  waitOut?(limit: Limit): Promise<boolean>;
}

/** `failure` is for the user: the cause, and then the remedy. */
export type Reviewed = ({ reply: Reply } | { failure: string }) & { usage: Usage | null };

const STDERR_SHOWN = 300;

/** Gets a valid reply, or says why there is none. A reviewer that crashes or breaks the format gets one more try. */
export async function review(request: ReviewRequest): Promise<Reviewed> {
  const { reviewer, brief, dir, timeoutMs, waitOut } = request;
  mkdirSync(dir, { recursive: true });
  let number = Math.max(0, ...readdirSync(dir).map((name) => Number.parseInt(name, 10) || 0)) + 1;
  const keep = (name: string, text: string): string => {
    const path = join(dir, `${String(number).padStart(3, "0")}-${name}`);
    writeAtomic(path, redactSecrets(text), { durable: false });
    return path;
  };
  const change = brief.diff ? diffText(brief.diff) : "";
  let prompt = redactSecrets(reviewPrompt(brief, change.length > DIFF_CHARS ? keep("change.diff", change) : null));
  let usage: Usage | null = null;

  for (let isLastTry = false; ; number++) {
    keep("prompt.md", prompt);
    const result = await callInTime(request, prompt);
    usage = addKnownUsage(usage, result.usage);
    if (result.kind === "aborted") return { usage, failure: cutShort(request.signal, timeoutMs) };
    const replyPath = keep("reply.txt", result.kind === "finished" ? result.finalMessage : describeFailure(result));
    if (result.kind === "limited" && (await waitOut?.(result))) continue;
    if (result.kind === "finished") {
      const parsed = parseReply(result.finalMessage);
      if ("reply" in parsed) return { usage, reply: parsed.reply };
      const remedy = "command" in reviewer ? "Correct --review-command" : "Choose another with --review-model";
      const problem = maskedLine(parsed.problem, 200);
      if (isLastTry)
        return {
          usage,
          failure: `The reviewer gave no valid reply in two tries: ${problem}. ${remedy}; see ${replyPath}`,
        };
      prompt = withReminder(prompt, problem);
    } else if (isLastTry || result.kind !== "crashed") return { usage, failure: describeFailure(result) };
    isLastTry = true;
  }
}

async function callInTime(request: ReviewRequest, prompt: string): Promise<AgentResult> {
  const { reviewer, cwd, env, dir, signal, timeoutMs } = request;
  const cut = new AbortController();
  const end = (): void => cut.abort();
  const timer = setTimeout(end, timeoutMs);
  signal?.addEventListener("abort", end);
  if (signal?.aborted) end();
  try {
    return await callReviewer(reviewer, { prompt, cwd, env, readable: dir, signal: cut.signal });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
  }
}

function cutShort(signal: AbortSignal | undefined, timeoutMs: number): string {
  if (signal?.aborted) return "The review was stopped.";
  return `The reviewer timed out after ${formatDuration(timeoutMs)}. Give it longer with --review-timeout.`;
}

function describeFailure(result: Exclude<AgentResult, { kind: "finished" | "aborted" }>): string {
  const cause = sentence(maskedLine(result.detail, 500));
  if (result.kind === "unavailable") return `${cause} ${result.fix}`;
  if (result.kind === "limited") return `${cause} Try again later, or choose another with --reviewer.`;
  const stderr = maskedLine(redactSecrets(result.stderr).slice(-STDERR_SHOWN), STDERR_SHOWN);
  const remedy = "Update or correct the reviewer, or choose another with --reviewer or --review-command.";
  return `${cause}${stderr && ` Its stderr ends: ${sentence(stderr)}`} ${remedy}`;
}
