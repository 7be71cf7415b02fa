import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LineSplitter } from "../../src/system/lines";
import { usageSchema } from "../../src/types/usage";
import { allRecordedLines, replay } from "./replay";

describe("cutting a stream into lines", () => {
  it("splits at LF alone, wherever the chunks end", () => {
    const line = fc.string({ unit: "binary" }).map((text) => `${text.replaceAll("\n", "")}\u2028é`);
    fc.assert(
      fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), fc.constantFrom("\n", "\r\n"), (lines, size, end) => {
        const bytes = Buffer.from(lines.join(end));
        const seen: string[] = [];
        const splitter = new LineSplitter(1000, (text) => seen.push(text));
        for (let at = 0; at < bytes.length; at += size) splitter.push(bytes.subarray(at, at + size));
        splitter.end();
        expect(seen).toEqual(lines);
      }),
    );
  });

  it("limits a line, not the stream", () => {
    const splitter = new LineSplitter(4, () => {});
    expect(splitter.push(Buffer.from("1234\n1234\n123"))).toBe(true);
    expect(splitter.push(Buffer.from("45"))).toBe(false);
  });
});

/** The record with the value of its `nth` key, at any depth, replaced. */
function damaged(line: string, nth: number, value: unknown) {
  let count = 0;
  return JSON.stringify(JSON.parse(line), (_, original) => (count++ === nth ? value : original));
}

describe.each(["claude", "pi", "codex"] as const)("the reader for %s", (agent) => {
  const recorded = fc.constantFrom(...allRecordedLines(agent));

  it("comes to a sound result on damaged records in any order", () => {
    const line = fc.oneof(
      recorded,
      fc.tuple(recorded, fc.nat(30), fc.jsonValue()).map((parts) => damaged(...parts)),
      fc.tuple(recorded, fc.nat(200)).map(([text, length]) => text.slice(0, length)),
      fc.string({ unit: "binary" }),
    );
    fc.assert(
      fc.property(fc.array(line, { maxLength: 40, size: "max" }), (lines) => {
        const { kind, usage } = replay(agent, lines).result();
        expect(["finished", "limited", "unavailable", "crashed"]).toContain(kind);
        if (usage) expect(Object.values(usageSchema.parse(usage)).every((count) => (count ?? 0) >= 0)).toBe(true);
      }),
    );
  });

  it("never finishes on lines that are not its protocol", () => {
    fc.assert(
      fc.property(fc.array(fc.oneof(fc.string({ unit: "binary" }), fc.json())), (lines) => {
        expect(replay(agent, lines).result().kind).toBe("crashed");
      }),
    );
  });
});

it("keeps only the newest failed commands, and the two ends of a long output", () => {
  const turn = replay("codex");
  for (let id = 0; id < 100; id++) {
    const item = { id: String(id), type: "command_execution", command: `test ${id}` };
    const failed = { ...item, status: "failed", aggregated_output: `first${" ".repeat(100_000)}last` };
    turn.read({ type: "item.started", item }, { type: "item.completed", item: failed });
  }
  turn.read({ type: "turn.completed" });
  const result = turn.result();
  const failures = result.kind === "finished" ? result.failedCommands : [];
  expect(failures).toHaveLength(20);
  expect(failures.at(-1)).toEqual({ command: "test 99", output: expect.stringMatching(/^first\s+…\s+last$/) });
});
