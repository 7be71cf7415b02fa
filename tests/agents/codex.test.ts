import { describe, expect, it } from "vitest";
import { recording, replay } from "./replay";

describe("reading Codex", () => {
  it("gives the last message, counts the cache once and knows no cost", () => {
    const turn = replay("codex", recording("codex", "normal"));
    expect(turn.result()).toMatchObject({
      kind: "finished",
      finalMessage: "Done.",
      usage: { inputTokens: 1200, cacheReadTokens: 800, outputTokens: 200, costUsd: null },
    });
    expect(turn.events("action")).toEqual([{ type: "action", text: "run echo hello | tee hello.txt" }]);
  });

  it.each([
    ["file-change", { kind: "finished", usedTools: true }],
    ["retry-then-ok", { kind: "finished", usedTools: false }],
    ["auth-error", { kind: "unavailable", cause: "signed_out", usage: null }],
    ["rate-limit", { kind: "limited", resetAt: null }],
    ["usage-limit", { kind: "limited", resetAt: new Date(2026, 11, 25, 7, 11).getTime() }],
    ["fail-after-tool", { kind: "crashed", detail: expect.stringContaining("bad request") }],
    ["sigterm", { kind: "crashed" }],
  ])("reads %s", (name, expected) => {
    expect(replay("codex", recording("codex", name)).result()).toMatchObject(expected);
  });

  it("shows that it is waiting for the network, and lets it", () => {
    const turn = replay("codex", recording("codex", "network-down"));
    expect(turn.events("retry")).toHaveLength(3);
    expect(turn.state.isResting).toBe(false);
  });
});
