import { chmodSync, existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import {
  createFullRalphStyleIterator,
  createIterationCommitHandler,
  createRalphStyleIterator,
  DEFAULT_ITERATION_OPTIONS,
  type IterationEvent,
  RalphError,
} from "../../src";
import { folder, repo } from "../support/project";
import { fail, pass, passesAt, setUp, task } from "./support";

test("repeats until QA is green, with the last errors and diff in each context", async () => {
  const { project, iterator, contexts } = setUp({ qaRunner: passesAt(3) });
  const full = { ...task, requirements: ["Reach 3"], targetFiles: ["count.txt"], hints: ["Add 1"], priority: "high" };
  const result = await iterator.execute(full);

  expect(result).toMatchObject({ success: true, state: "completed", iterations: 3, tokensUsed: 300 });
  expect(result.escalationReport).toBeUndefined();
  expect(result.finalCommit).toBe(project.git("rev-parse", "HEAD"));
  expect(result.history.map(({ commit }) => commit)).toEqual(
    project.git("rev-list", "--reverse", "-3", "HEAD").split("\n"),
  );
  expect(result.history.map(({ success }) => success)).toEqual([false, false, true]);
  expect(project.git("status", "--porcelain")).toBe("");
  expect(contexts[0]).toMatchObject({ task: full, iteration: 1, previousErrors: [] });
  expect(contexts[0].previousDiff).toBeUndefined();
  expect(contexts[2].previousErrors).toMatchObject([{ message: "too low", type: "test", seen: 2 }]);
  expect(contexts[2].previousDiff).toMatchObject({
    diffText: "diff --git a/count.txt b/count.txt\n--- a/count.txt\n+++ b/count.txt\n@@ -1 +1 @@\n-1\n+2\n",
    stats: { filesChanged: 1, additions: 1, deletions: 1 },
  });
  for (const part of ["Count up", "- Reach 3", "- Add 1", "too low", "+2", "ends when these pass"]) {
    expect(contexts[2].prompt).toContain(part);
  }
  expect(iterator.getStatus("t")).toMatchObject({ state: "completed", phase: "ended", currentIteration: 3 });
});

test("tells its progress in order, commits before QA, and outlives a listener that throws", async () => {
  const events: IterationEvent[] = [];
  const review = async () => ({ success: project.git("show", "HEAD:count.txt") === "1" });
  const { project, iterator } = setUp({ qaRunner: { review, test: pass, lint: pass, build: pass } });
  const onEvent = async (event: IterationEvent) => {
    events.push(event);
    throw new Error("my bug");
  };
  const result = await iterator.execute(task, { onEvent });

  expect(events.map((event) => (event.type === "phase" ? event.phase : event.type)).join(" ")).toBe(
    "iteration_start context agent snapshot commit build lint test review iteration_end end",
  );
  expect(result).toMatchObject({ success: true, iterations: 1 });
  expect(result.notices).toContain("onEvent threw: my bug");
});

test.each([
  [{ maxIterations: 2 }, "max_iterations", 2],
  [{ maxIterations: 9, escalateAfter: 2 }, "max_iterations", 2],
  [{ maxIterations: 1, escalateAfter: 5 }, "max_iterations", 1],
  [{ maxTokens: 150 }, "max_tokens", 2],
  [{ stall: 1 }, "repeated_errors", 2],
])("with %o it hands over for %s", async (options, reason, iterations) => {
  const { project, iterator } = setUp({ qaRunner: { test: fail("still red") } });
  const result = await iterator.execute(task, options);
  const report = result.escalationReport;

  expect(result).toMatchObject({ success: false, state: "escalated", iterations });
  expect(report).toMatchObject({ taskId: "t", reason, lastErrors: [{ message: "still red" }] });
  expect(report.suggestedActions.join()).toContain("git diff");
  expect(project.git("show", `${report.checkpointCommit}:count.txt`)).toBe(String(iterations));
  expect(readFileSync(report.reportPath, "utf8")).toContain("still red");
});

test("by default an idle agent gets all of its iterations, and escalateAfter follows maxIterations", async () => {
  const maxIterations = DEFAULT_ITERATION_OPTIONS.escalateAfter + 1;
  const agentRunner = () => ({ success: true });
  const iterator = createRalphStyleIterator({ projectPath: folder().root, agentRunner, qaRunner: passesAt(99) });
  const result = await iterator.execute(task, { maxIterations, commitEachIteration: false });
  expect(result).toMatchObject({ reason: "max_iterations", iterations: maxIterations });
});

test("an agent that says it is blocked ends the run", async () => {
  const agentRunner = () => ({ success: false, summary: "<blocked>No API key</blocked>" });
  const { escalationReport } = await setUp({ agentRunner }).iterator.execute(task);
  expect(escalationReport).toMatchObject({ reason: "blocked", summary: expect.stringContaining("No API key") });
});

test("an agent that throws, fails or returns nonsense is an error for the next iteration, though QA is green", async () => {
  const turns = [() => Promise.reject(new Error("boom")), () => ({ success: false, summary: "gave up" }), () => "ok"];
  const { iterator, contexts } = setUp({ agentRunner: ({ iteration }) => turns[iteration - 1]?.() });
  expect(await iterator.execute(task)).toMatchObject({ success: true, iterations: 4 });
  expect(contexts.slice(1).map(({ previousErrors }) => previousErrors)).toMatchObject(
    [/boom/, /gave up/, /must return/].map((text) => [{ type: "agent", message: expect.stringMatching(text) }]),
  );
});

test("a failed build skips the rest, and any other failed step does not", async () => {
  class Steps {
    problem = "lint threw";
    build = ({ iteration }) => ({ success: iteration > 1, errors: [] });
    async lint() {
      throw new Error(this.problem);
    }
    test = async () => undefined;
    review = async () => ({ success: true, errors: [{ message: "only a remark" }] });
  }
  const { history } = await setUp({ qaRunner: new Steps() }).iterator.execute(task, { maxIterations: 2 });

  expect(history.map(({ qa }) => qa.map(({ status }) => status).join(" "))).toEqual([
    "failed skipped skipped skipped",
    "passed failed failed passed",
  ]);
  expect(history.map(({ errors }) => errors.map(({ message }) => message))).toEqual([
    ["The build step failed and reported no errors."],
    ["qaRunner.test must return { success, errors }.", "lint threw"],
  ]);
});

test("errors come back once each, with the caller's own fields", async () => {
  const error = { message: "bad type", file: "a.ts", line: 3, code: "TS2322" };
  const errors = [error, { ...error }, { ...error, line: 9 }, "bare text", new Error("an Error")];
  const { iterator, contexts } = setUp({ qaRunner: { build: async () => ({ success: false, errors }) } });
  await iterator.execute(task, { maxIterations: 2 });
  expect(contexts[1].previousErrors).toMatchObject([
    error,
    { ...error, line: 9 },
    { message: "bare text" },
    { message: "an Error" },
  ]);
});

test("commits, diffs and errors can each be turned off", async () => {
  const { project, iterator, contexts } = setUp({ qaRunner: passesAt(2) });
  const options = { commitEachIteration: false, includeGitDiff: false, includePreviousErrors: false };
  const result = await iterator.execute(task, options);

  expect([result.success, result.finalCommit]).toEqual([true, undefined]);
  expect([contexts[1].previousDiff, contexts[1].previousErrors]).toEqual([undefined, []]);
  expect(contexts[1].prompt).not.toMatch(/too low|count\.txt/);
  expect(project.git("rev-list", "--count", "HEAD")).toBe("1");
  await createIterationCommitHandler(project.root).rollbackToIteration("t", 1);
  expect(project.read("count.txt")).toBe("1\n");
});

test("the context manager is asked before each iteration, and one that throws costs only its context", async () => {
  const getFreshContext = async ({ iteration }) =>
    iteration === 2 ? Promise.reject(new Error("down")) : { iteration };
  const { iterator, contexts } = setUp({ qaRunner: passesAt(3), contextManager: { getFreshContext } });
  const { notices } = await iterator.execute(task);
  expect(contexts.map(({ freshContext }) => freshContext)).toEqual([{ iteration: 1 }, undefined, { iteration: 3 }]);
  expect(notices).toContain("Iteration 2 has no fresh context: down");
});

test.each([true, undefined])("guidance: %s decides whether an error that lasts is looked up", async (guidance) => {
  const project = repo({ "docs/errors.md": "# PAY1042\n\nPAY1042 means that the ledger must be opened first.\n" });
  const { iterator, contexts } = setUp({ qaRunner: { test: fail("Error PAY1042 in checkout") } }, project);
  await iterator.execute(task, { maxIterations: 3, guidance });
  expect(contexts[2].guidance).toEqual(guidance && expect.stringContaining("ledger must be opened"));
});

test.each([false, undefined])("allowTestChanges: %s decides whether a skipped test bars success", async (allowed) => {
  const project = repo({ "a.test.js": 'test("adds", () => { expect(1).toBe(2); });\n' });
  const agentRunner = () => project.write({ "a.test.js": 'test.skip("adds", () => { expect(1).toBe(2); });\n' });
  const { iterator } = setUp({ agentRunner }, project);
  const result = await iterator.execute(task, { maxIterations: 1, allowTestChanges: allowed });
  expect(result.success).toBe(allowed ?? true);
});

test("a commit that a hook refuses is an error, and the iteration can still be found", async () => {
  const { project, iterator } = setUp();
  project.write({ ".git/hooks/pre-commit": "#!/bin/sh\necho no way; exit 1\n" });
  chmodSync(project.path(".git/hooks/pre-commit"), 0o755);
  const { success, history, finalCommit } = await iterator.execute(task, { maxIterations: 1 });
  expect([success, finalCommit]).toEqual([false, undefined]);
  expect(history[0].errors[0].message).toContain("no way");
  expect(project.git("show", `${history[0].commit}:count.txt`)).toBe("1");
});

test("the full iterator runs the detected checks", async () => {
  const project = repo({ "package.json": JSON.stringify({ scripts: { test: "node ok.js" } }) });
  const agentRunner = ({ iteration }) => {
    project.write({ "ok.js": iteration === 1 ? 'throw new Error("not yet");' : "" });
    return { success: true };
  };
  const result = await createFullRalphStyleIterator({ projectPath: project.root, agentRunner }).execute(task);
  expect(result).toMatchObject({ success: true, iterations: 2 });
  expect(result.history[0]).toMatchObject({
    qa: [{ step: "npm test", status: "failed" }],
    errors: [{ file: "ok.js" }],
  });
});

test.each([
  [{ maxIterations: 0 }, /maxIterations/],
  [{ maxIterations: 1.5 }, /maxIterations/],
  [{ timeoutMinutes: -1 }, /timeoutMinutes/],
  [{ escalateAfter: Number.NaN }, /escalateAfter/],
  [{ maxIteration: 3 }, /maxIteration"/],
  [{ signal: {} }, /AbortSignal/],
  [{ notebookUrl: "not a notebook" }, /notebook/],
])("refuses the options %o", async (options, cause) => {
  const error = await setUp()
    .iterator.execute(task, options)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RalphError);
  expect(error).toMatchObject({ code: "invalid_options", message: expect.stringMatching(cause) });
});

test("refuses a bad config, a bad task and a missing repository, and writes nothing", async () => {
  const project = folder();
  expect(() => createRalphStyleIterator({ projectPath: project.root })).toThrow(/agentRunner/);
  const { iterator } = setUp({}, project);
  for (const bad of [undefined, { description: "x" }, { taskId: "t", description: " " }]) {
    await expect(iterator.execute(bad)).rejects.toMatchObject({ code: "invalid_options" });
  }
  await expect(iterator.execute(task)).rejects.toMatchObject({ code: "not_a_repository" });
  expect(iterator.getStatus("t").state).toBe("failed");
  const nowhere = setUp({ projectPath: project.path("missing") }).iterator;
  await expect(nowhere.execute(task, { commitEachIteration: false })).rejects.toMatchObject({
    code: "not_a_repository",
  });
  expect([".msw", "missing"].filter((name) => existsSync(project.path(name)))).toEqual([]);
});
