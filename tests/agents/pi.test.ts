import { describe, expect, it } from "vitest";
import { recording, replay } from "./replay";

const state = (data: object) => ({ type: "response", command: "get_state", success: true, data });
const ended = (message: object) => ({ type: "message_end", message });

describe("reading pi", () => {
  it("sums the usage of each model call once, and logs no deltas", () => {
    const turn = replay("pi", recording("pi", "normal"));
    expect(turn.result()).toMatchObject({
      kind: "finished",
      finalMessage: "Done.",
      usedTools: true,
      usage: { inputTokens: 2000, outputTokens: 200, costUsd: expect.closeTo(0.009) },
    });
    expect(JSON.stringify(turn.events("record"))).not.toMatch(/message_update|tool_execution_update/);
  });

  it.each(["retry-then-ok", "retry-then-ok-1.10.0", "overflow-compaction"])("sees %s through to its end", (name) => {
    const lines = recording("pi", name);
    const lastAttempt = lines.findLastIndex((line) => JSON.parse(line).type === "agent_end");
    const turn = replay("pi", lines.slice(0, lastAttempt));
    expect(turn.state.isOpen).toBe(true);
    turn.read(...lines.slice(lastAttempt));
    expect(turn.state.isResting).toBe(true);
    expect(turn.result().kind).toBe("finished");
  });

  it.each([
    ["retry-exhausted", { kind: "limited", cause: "rate_limit" }],
    ["auth-error", { kind: "unavailable", cause: "signed_out", usage: null }],
  ])("does not trust exit code 0 after %s", (name, expected) => {
    expect(replay("pi", recording("pi", name)).result(0)).toMatchObject(expected);
  });

  it("asks again while pi is still compacting", () => {
    const turn = replay("pi", [{ type: "agent_end" }, state({ isCompacting: true })]);
    expect(turn.sent.filter((line) => line.includes("get_state"))).toHaveLength(2);
    expect(turn.state.isResting).toBe(false);
  });

  it("ends at a prompt that is refused for want of a key", () => {
    const refusal = { type: "response", command: "prompt", success: false, error: "No API key found for anthropic" };
    const turn = replay("pi", [refusal]);
    expect(turn.state.isResting).toBe(true);
    expect(turn.result()).toMatchObject({ cause: "signed_out" });
  });

  it("declines a dialog and leaves a notification alone", () => {
    const { sent } = replay("pi", recording("pi", "dialog"));
    expect(sent.map((line) => JSON.parse(line)).filter(({ type }) => type === "extension_ui_response")).toEqual([
      { type: "extension_ui_response", id: "bc504dff-951e-4a01-9ea4-463813d79f7f", cancelled: true },
    ]);
  });

  it("does not confirm a note that was echoed and then cut off", () => {
    const turn = replay("pi");
    turn.steer("use tabs");
    turn.read(ended({ role: "user", content: JSON.parse(turn.sent[1] ?? "").message }));
    turn.read(ended({ role: "assistant", stopReason: "aborted" }));
    expect(turn.events("note_delivered")).toEqual([]);
  });
});
