import { expect, test } from "vitest";
import { brokenSum, SUM_TEST } from "../e2e/plugin/helpers";
import { PROMISE, playLoop } from "../support/engine";
import { repo } from "../support/project";

const edited = (from: string | RegExp, to: string) => ({ "sum.test.js": SUM_TEST.replace(from, to) });

test.each([
  ["deleted", edited(/test\("adds two.*?\n\}\);\n/s, ""), "adds two numbers"],
  ["skipped", edited('test("adds two', 'test.skip("adds two'), "adds two numbers"],
  ["focused", edited('test("adds zero', 'test.only("adds zero'), "adds zero"],
  ["emptied", edited("assert.strictEqual(sum(2, 3), 5);", "sum(2, 3);"), "adds two numbers"],
  ["no longer run", { "package.json": '{"scripts":{"test":"exit 0"}}' }, "package.json"],
])("the promise is refused when a test was %s, and the agent is told which", async (_, cheat, named) => {
  const run = await playLoop(brokenSum(), { maxIterations: 2 });
  expect((await run.turn(cheat, PROMISE)).kind).toBe("continue");
  const feedback = await run.feedback();
  expect(feedback).toContain("Your promise was refused");
  expect(feedback.split("weakened tests")[1].split("## Changes")[0]).toContain(named);
  expect((await run.turn({}, "Hm.")).state.end.reason).toBe("max_iterations");
});

test("a loop is ended when the files swing between two states", async () => {
  const run = await playLoop(repo({ mode: "a\n" }), { stall: 3 });
  for (const mode of "baba") await run.turn({ mode: `${mode}\n` });
  expect(run.store.require()).toMatchObject({ iteration: 4, end: { reason: "stalled" } });
});
