import { oneLine } from "../text/text";
import type { AgentOutcome } from "./agent";
import { crashed, type Exit } from "./reader";
import { resetTimeIn } from "./reset-time";

/** An error that the agent itself reported. Never the model's words or a tool's output, which may mention anything. */
export interface ApiFailure {
  name: string;
  /** How to sign in to this agent. */
  signIn: string;
  message: string;
  /** What the agent says beside the message: an HTTP status, or its own names for the error. */
  status?: number;
  codes?: string;
  resetAt?: number | null;
}

type Cause = "no_credit" | "rate_limit" | "context_full" | "signed_out" | "overloaded";

/** The first that fits wins: a spent quota comes as a 429, and a rate limit may speak of too many tokens. */
const SIGNS: { cause: Cause; status?: RegExp; words: RegExp }[] = [
  {
    cause: "no_credit",
    status: /^402$/,
    words:
      /billing_error|credit balance|insufficient[_ ](quota|credit|balance|funds)|quota exceeded|exceeded your current quota|out of credits/,
  },
  { cause: "rate_limit", status: /^429$/, words: /rate[_ -]?limit|usage[_ ]limit|too many requests|throttl/ },
  {
    cause: "context_full",
    status: /^413$/,
    words:
      /(prompt|input)([_ ]is)?[_ ]too[_ ](long|large)|ran out of room|context[_ ](window|length|size|overflow)|input token count|blocking_limit/,
  },
  {
    cause: "signed_out",
    status: /^40[13]$/,
    words:
      /authenticat|unauthorized|api[_ -]key|\/login|(log|sign)(ged|ned)? ?in again|not logged in|(refresh|access|oauth) token|missing environment variable/,
  },
  {
    cause: "overloaded",
    status: /^408$/,
    words:
      /overloaded|server[_ ]error|high demand|at capacity|service unavailable|connection (error|failed|refused|lost)|unable to connect|stream disconnected|fetch failed|socket hang up|timed out|^terminated|econnre/,
  },
];

/** Tells what waiting can fix from what it cannot. Anything unknown is a crash. */
export function diagnose(failure: ApiFailure, exit: Exit): AgentOutcome {
  const message = failure.message.slice(0, 4000);
  const detail = `${failure.name} reported: ${oneLine(message, 400) || "an error with no message"}`;
  const resetAt = failure.resetAt ?? resetTimeIn(message, exit.now);
  const cause = causeOf({ ...failure, message });
  if (cause === undefined) return crashed(detail, exit);
  if (cause === "rate_limit" || cause === "overloaded") return { kind: "limited", cause, detail, resetAt };
  // Some providers call a limit per minute a quota.
  if (cause === "no_credit" && resetAt !== null) return { kind: "limited", cause: "rate_limit", detail, resetAt };
  const fixes = {
    signed_out: failure.signIn,
    no_credit: `Add credit to the account that ${failure.name} uses, or sign in to another.`,
    context_full: "Shorten the task or what the agent loads at its start, or choose a model with a larger context.",
  };
  return { kind: "unavailable", cause, detail, fix: fixes[cause] };
}

function causeOf({ message, status, codes = "" }: ApiFailure): Cause | undefined {
  const text = `${message} ${codes}`.toLowerCase();
  const code = status ? String(status) : (/(?:^|status:? |api error: )(\d{3})\b/.exec(text)?.[1] ?? "");
  // An outage stays one, even if its message mentions an API key or a limit.
  if (code.startsWith("5")) return "overloaded";
  return SIGNS.find((sign) => sign.status?.test(code) || sign.words.test(text))?.cause;
}
