import { describe, expect, it } from "vitest";
import { diagnose, limitNotice, resetTimeIn } from "../../src/agents/failures";
import { NOW } from "./replay";

describe("what an agent's error means", () => {
  it.each([
    ["Quota exceeded. Check your plan and billing details.", "no_credit"],
    ["429 You exceeded your current quota. Please retry in 20.5s.", "rate_limit"],
    ["You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", "rate_limit"],
    ["429 Rate limit reached for this API key: the input is too large for this minute", "rate_limit"],
    ["Codex ran out of room in the model's context window.", "context_full"],
    ["Missing environment variable: `OPENAI_API_KEY`.", "signed_out"],
    ["Your access token could not be refreshed. Please log out and sign in again.", "signed_out"],
    ["503 the authentication service is down", "overloaded"],
    ["We're currently experiencing high demand, which may cause temporary errors.", "overloaded"],
    ["You're out of extra usage · resets 9pm", "rate_limit"],
    ["billing_error: You're out of extra usage · resets 9pm", "rate_limit"],
    ["Connection error.", "overloaded"],
    ["404 model not found", undefined],
  ])("%s", (message, cause) => {
    const outcome = diagnose({ name: "pi", signIn: "Sign in.", message }, { exitCode: 1, stderr: "", now: NOW });
    expect(outcome).toMatchObject(cause ? { cause } : { kind: "crashed" });
  });
});

it.each([
  ["You're out of extra usage · resets 9pm\nRun /upgrade for more.", "limited"],
  ["FAIL answers with 429 Too Many Requests\n1 test failed", undefined],
])("a program that fails after printing %j is %s", (output, kind) => {
  expect(limitNotice("It", output, { exitCode: 1, stderr: "", now: NOW })?.kind).toBe(kind);
});

describe("when a limit lifts", () => {
  it.each([
    ["Try again in ~42 min.", NOW + 42 * 60_000],
    ["Please try again in 1m30.5s.", NOW + 90_500],
    ["try again in 2 days 3 hours", NOW + 51 * 3_600_000],
    ["try again at 12:05 PM.", new Date(2026, 11, 25, 12, 6).getTime()],
    ["try again at Dec 28th, 2026 2:12 PM.", new Date(2026, 11, 28, 14, 13).getTime()],
    ["You're out of extra usage · resets 9pm", new Date(2026, 11, 25, 21, 1).getTime()],
    ["You've hit your limit · resets 2:30am", new Date(2026, 11, 26, 2, 31).getTime()],
    ["Weekly limit reached · resets Jan 2 at 9am (Asia/Tokyo)", Date.UTC(2027, 0, 2, 0, 1)],
    ["try again at 5:00 AM.", null],
    ["try again in a moment", null],
  ])("%s", (message, time) => {
    expect(resetTimeIn(message, NOW)).toBe(time);
  });
});
