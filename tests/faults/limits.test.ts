import { truncateSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/text/units";
import { DONE } from "../cli/support";
import { grow } from "../git/support";
import { conversation, runner, SILENCE, STATE } from "./support";

// Each file is a gigabyte of nothing. Were it read before it is measured, the refusal would be another.
const OVERSIZED = [
  { what: "prompt file", file: "task.md", options: ["--prompt-file", "task.md"], named: "task.md", limit: "1 MB" },
  { what: "config file", file: "ralph.config.json", options: [], named: "config.json", limit: "1 MB" },
  { what: "docs folder", file: "manual/all.md", options: ["--docs", "manual"], named: "--docs", limit: "50 MB" },
];

describe.each(OVERSIZED)("a $what past its limit", ({ file, options, named, limit }) => {
  const refusal = new RegExp(`${named}.* ${limit}`);

  it("starts no /ralph-loop", async () => {
    const claude = conversation();
    grow(claude.project, file, 1024);

    expect(await claude.start(options.join(" "))).toEqual({ feedback: null, told: expect.stringMatching(refusal) });
    expect(claude.project.has(".msw")).toBe(false);
  });

  it("starts no run", async () => {
    const s = runner([DONE]);
    grow(s.project, file, 1024);

    expect(await s.ralph(...s.job(...options))).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(refusal) });
    expect(s.project.has(".msw")).toBe(false);
  });
});

it.for(["plan.md", "prd.json"])("a %s past its limit starts no agent", async (file) => {
  const s = runner([DONE]);
  grow(s.project, file, 1024);

  const { exitCode, stderr } = await s.ralph("plan", file, ...s.agentFlags);

  expect(exitCode).toBe(2);
  expect(stderr).toContain("the limit is 5 MB");
  expect(s.turns()).toBe(0);
});

it("a typed prompt is taken up to its limit, and refused past it", async () => {
  const claude = conversation();
  const prompt = "x".repeat(LIMITS.promptBytes);

  expect((await claude.command("ralph-loop", `${prompt}x`)).told).toMatch(/No loop was started.*the limit is 1 MB/);
  await claude.command("ralph-loop", prompt);

  expect((await claude.stop()).feedback).toContain("task.md");
  expect(claude.state().prompt).toHaveLength(LIMITS.promptBytes);
});

it("a prompt file that outgrows its limit mid-loop leaves the task as it was", async () => {
  const claude = conversation();
  claude.project.write({ "task.md": "Mend the parser." });
  await claude.start("--prompt-file task.md");
  grow(claude.project, "task.md", 1024);

  const { feedback, told } = await claude.stop();

  expect(feedback).toContain("Mend the parser.");
  expect(told).toContain("the limit is 1 MB");
});

it("an event past its limit is passed over after a tool, and lets Claude go at a stop", async () => {
  const claude = conversation();
  await claude.start();
  const huge = "x".repeat(LIMITS.eventBytes);

  expect(await claude.failedTool({ event: { error: huge } })).toEqual(SILENCE);
  expect(await claude.beginStop(huge).answer()).toEqual({
    feedback: null,
    told: expect.stringMatching(/64 MB.*\/ralph-resume/s),
  });
  expect(claude.state()).toMatchObject({ active: true, iteration: 0 });
});

it("a state file past its limit is set aside", async () => {
  const claude = conversation();
  await claude.start();
  truncateSync(claude.project.path(STATE), LIMITS.storedFileBytes + 1);

  expect(await claude.stop()).toEqual({ feedback: null, told: expect.stringMatching(/32 MB.*was kept as/) });
});
