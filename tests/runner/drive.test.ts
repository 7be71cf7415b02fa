import { describe, expect, it, onTestFinished, vi } from "vitest";
import { commandAgent } from "../../src/agents/command";
import { retryTime } from "../../src/agents/failures";
import { errorFrom } from "../../src/errors";
import { driveLoop } from "../../src/execution/drive";
import type { RunEvent } from "../../src/execution/events";
import { startLoop } from "../../src/execution/start";
import { LoopStore } from "../../src/execution/store";
import { takeTurn } from "../../src/execution/turn";
import { checkedName, defaultName } from "../../src/runner/run";
import { defaultSettings } from "../../src/types/settings";
import { repo, until } from "../support/project";

async function task() {
  const project = repo();
  const store = LoopStore.inFolder(project.root, "plan/tasks/one");
  const started = await startLoop({ store, driver: "plan", prompt: "Do it", settings: defaultSettings() });
  const events: RunEvent[] = [];
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const supervision = {
    signal: stop.signal,
    emit: (event: RunEvent) => void events.push(event),
    notes: { pending: () => [], remove: () => {} },
    isPaused: () => false,
  };
  return { project, ...started, events, stop, supervision };
}

describe("driving a loop that has no host of its own", () => {
  it("refuses the promise while there is an objection", async () => {
    const { project, loop, supervision } = await task();
    const agent = commandAgent("grep -q 'Write the summary' && touch summary; echo '<promise>DONE</promise>'");
    const objection = { ...errorFrom({ message: "Write the summary" }), kind: "check" as const, source: "the plan" };

    const state = await driveLoop(loop, {
      ...supervision,
      agent,
      objections: () => (project.has("summary") ? [] : [objection]),
    });

    expect(state).toMatchObject({ iteration: 2, end: { reason: "complete" } });
  });

  it("stops its clock while its host is paused", async () => {
    const { loop, supervision, events } = await task();
    let isPaused = true;

    const driven = driveLoop(loop, {
      ...supervision,
      agent: commandAgent("echo '<promise>DONE</promise>'"),
      isPaused: () => isPaused,
    });
    await until(() => loop.store.require().clock.runningSince === null);
    expect(events).toEqual([]);
    isPaused = false;

    expect((await driven).end?.reason).toBe("complete");
  });

  it("warns of a turn that passes 30 minutes, and lets it run", async () => {
    const { project, state, supervision, events } = await task();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldClearNativeTimers: true });
    onTestFinished(() => void vi.useRealTimers());
    const agent = commandAgent("until [ -e go ]; do sleep 0.05; done");
    const warnings = () => events.filter(({ type }) => type === "warning");

    const turn = takeTurn({ ...supervision, agent, state, workDir: project.root, prompt: "Go", notesInPrompt: [] });
    vi.advanceTimersByTime(29 * 60_000);
    expect(warnings()).toEqual([]);
    vi.advanceTimersByTime(60_000);
    project.write({ go: "" });

    expect(warnings()).toMatchObject([{ text: expect.stringContaining("30m") }]);
    expect((await turn).kind).toBe("finished");
  });
});

describe("the wait for a limit", () => {
  const now = 1_000_000;
  const waits = (resetAt: number | null) =>
    [1, 2, 3, 2000].map((attempt) => retryTime({ resetAt, attempt, now }) - now);

  it("lasts until just past the reset", () => {
    expect(waits(now + 3_600_000)).toEqual(Array(4).fill(3_602_000));
  });

  it.each([null, now - 60_000])("backs off up to ten minutes when the reset time is %s", (resetAt) => {
    expect(waits(resetAt)).toEqual([5000, 10_000, 20_000, 600_000]);
  });
});

describe("names", () => {
  it.each([
    ["Fix the failing tests, please", null, "fix-the-failing"],
    ["修复测试", null, "run"],
    ["con", null, "run"],
    ["", "/work/My Task.md", "my-task"],
  ])("calls %j with the file %j %j", (prompt, file, name) => {
    expect(checkedName(defaultName(prompt, file))).toBe(name);
  });

  it.each(["", "a b", "a/b", "a..b", "a.lock", "-a", "NUL", "a".repeat(65)])("refuses %j", (name) => {
    expect(() => checkedName(name)).toThrow("--name needs");
  });
});
