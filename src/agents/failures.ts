import { oneLine } from "../text/text";
import { type AgentOutcome, crashed, type Exit } from "./agent";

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

const MINUTE_MS = 60_000;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE_MS, h: 60 * MINUTE_MS, d: 1440 * MINUTE_MS };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const DELAY = /(?:try again|retry|resets?) (?:in|after) ~?(.{1,60})/;
const DELAY_PART =
  /(\d{1,7}(?:\.\d{1,12})?) ?(ms|s|m|h|d)(?:ec(?:ond)?|in(?:ute)?|our|r|ay)?s?(?![a-z]),? ?(?:and )?/gy;
const LOCAL_TIME = /try again at (?:([a-z]{3}) (\d{1,2})[a-z]{0,2}, (\d{4}) )?(\d{1,2}):(\d\d) ([ap])m/;

/** When a limit lifts, in epoch ms, from "try again in ~12 min" or "try again at 7:10 AM". Null if it is not said. */
export function resetTimeIn(message: string, now: number): number | null {
  const text = message.toLowerCase();
  const time = afterDelay(text, now) ?? atLocalTime(text, now);
  return time !== null && time > now ? time : null;
}

function afterDelay(text: string, now: number): number | null {
  const parts = [...(DELAY.exec(text)?.[1] ?? "").matchAll(DELAY_PART)];
  if (parts.length === 0) return null;
  return Math.ceil(parts.reduce((time, [, amount, unit = ""]) => time + Number(amount) * (UNIT_MS[unit] ?? 0), now));
}

function atLocalTime(text: string, now: number): number | null {
  const [, month, day, year, hour, minute, half] = LOCAL_TIME.exec(text) ?? [];
  if (hour === undefined) return null;
  const date = month ? new Date(Number(year), MONTHS.indexOf(month), Number(day)) : new Date(now);
  // The seconds are not given, so the limit may last to the end of that minute.
  return date.setHours((Number(hour) % 12) + (half === "p" ? 12 : 0), Number(minute), 0, 0) + MINUTE_MS;
}

const FIRST_BACKOFF_MS = 5000;
const LONGEST_BACKOFF_MS = 10 * 60_000;
/** Added to a reset time, as the service's clock may be behind this machine's. */
const RESET_MARGIN_MS = 2000;

/** When to try again after the `attempt`th limit in a row. */
export function retryTime({ resetAt, attempt, now }: { resetAt: number | null; attempt: number; now: number }): number {
  if (resetAt !== null && resetAt > now && attempt === 1) return resetAt + RESET_MARGIN_MS;
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
  return Math.max(now + backoff, (resetAt ?? 0) + RESET_MARGIN_MS);
}
