import { chmodSync, readdirSync, readFileSync, rmSync } from "node:fs";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import {
  createErrorContextAggregator,
  createEscalationHandler,
  createGitDiffContextBuilder,
  createIterationCommitHandler,
} from "../../src";
import { isRefPart } from "../../src/git/checkpoints";
import { loopNameOf } from "../../src/library/arguments";
import { escalationSchema } from "../../src/types/ending";
import { folder, repo } from "../support/project";
import { passesAt, setUp, task } from "./support";

afterEach(() => vi.restoreAllMocks());

describe("the diff builder", () => {
  test("describes added, changed, deleted and renamed files, and keeps secrets out", async () => {
    const project = repo({ "a.txt": "one\n", "gone.txt": "bye\n", "old.txt": "same\n" });
    rmSync(project.path("gone.txt"));
    project.git("mv", "old.txt", "new.txt");
    project.write({ "a.txt": "two\n", "b.txt": "new\n", ".env": "KEY=hunter2\n" });
    project.commitAll();
    const builder = createGitDiffContextBuilder(project.root);
    const diff = await builder.buildDiffContext("HEAD~1", "HEAD");

    expect(diff.stats).toEqual({ filesChanged: 5, additions: 3, deletions: 2 });
    expect(diff.changes.map(({ status }) => status)).toEqual(["added", "modified", "added", "deleted", "renamed"]);
    expect(diff.diffText).toContain("--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+new\n");
    expect(diff.diffText).toContain("--- a/gone.txt\n+++ /dev/null\n");
    expect(builder.formatDiffForAgent(diff)).toMatch(/a\.txt[\s\S]*\+two[\s\S]*old\.txt -> new\.txt/);
    expect(JSON.stringify(diff)).not.toContain("hunter2");
    expect(await builder.buildDiffContext("HEAD")).toMatchObject({ diffText: "", changes: [] });
  });

  test("refuses what is not a revision", async () => {
    const builder = createGitDiffContextBuilder(repo().root);
    for (const from of ["nope", "--stat"]) {
      await expect(builder.buildDiffContext(from, "HEAD")).rejects.toMatchObject({ code: "git_failed" });
    }
  });
});

describe("the error aggregator", () => {
  const messages = (aggregator) => aggregator.getUniqueErrors().map(({ message }) => message);

  test("keeps each error once, with its newest line and its own fields", () => {
    const aggregator = createErrorContextAggregator();
    expect(aggregator.formatErrorsForAgent()).toBe("");
    const error = { message: "bad type", file: "a.ts", line: 3, code: "TS2322" };
    aggregator.addErrors([error, error, { ...error, file: "b.ts" }]);
    aggregator.addErrors([{ ...error, line: 5 }]);
    expect(aggregator.getUniqueErrors()).toMatchObject([
      { ...error, line: 5, seen: 2 },
      { file: "b.ts", seen: 1 },
    ]);
    expect(aggregator.formatErrorsForAgent()).toContain("[seen 2 times] a.ts:5: bad type");
  });

  test("puts the most important first", () => {
    const aggregator = createErrorContextAggregator({});
    aggregator.addErrors([
      { message: "remark", type: "build", severity: "info" },
      { message: "deprecated", type: "build", severity: "warning" },
      { message: "style", type: "lint" },
      { message: "crash", type: "runtime" },
      { message: "syntax", type: "build", severity: "error" },
    ]);
    expect(messages(aggregator)).toEqual(["syntax", "crash", "style", "deprecated", "remark"]);
    expect(aggregator.formatErrorsForAgent()).toMatch(/syntax.*crash.*style.*deprecated.*remark/s);
  });

  test("past maxErrors drops the least important, and of those the oldest", () => {
    const aggregator = createErrorContextAggregator({ maxErrors: 3 });
    aggregator.addErrors([{ message: "build", type: "build" }]);
    for (const message of ["a", "b", "c"]) aggregator.addErrors([{ message }]);
    expect(messages(aggregator)).toEqual(["build", "b", "c"]);
    expect(() => createErrorContextAggregator({ maxErrors: 0 })).toThrow(/maxErrors/);
  });

  test("formats all that it keeps", () => {
    const aggregator = createErrorContextAggregator({ maxErrors: 40 });
    aggregator.addErrors(Array.from({ length: 60 }, (_, n) => ({ message: `Error ${n}` })));
    expect(aggregator.formatErrorsForAgent().match(/Error \d+/g)).toHaveLength(40);
  });
});

describe("the commit handler", () => {
  test("commits on the branch, and a new handler finds the commit even after git has packed its refs", async () => {
    const project = repo({ "a.txt": "0\n" });
    project.write({ "a.txt": "1\n", "new.txt": "new\n" });
    const message = "--amend $(touch x) `y`\n\n# not a comment";
    const commit = await createIterationCommitHandler(project.root).commitIteration("t", 1, message);

    expect(project.git("log", "-1", "--format=%H%n%B")).toBe(`${commit}\n${message}`);
    expect(project.git("status", "--porcelain")).toBe("");
    project.git("gc", "-q");
    const restarted = createIterationCommitHandler(project.root);
    expect([1, 2].map((n) => restarted.getIterationCommit("t", n))).toEqual([commit, null]);
    expect(await restarted.commitIteration("t", 2, "")).toBe(commit);
  });

  test("a rollback saves what it replaces, and leaves the branch alone", async () => {
    const project = repo();
    const handler = createIterationCommitHandler(project.root);
    for (const n of [1, 2]) {
      project.write({ "a.txt": `${n}\n` });
      await handler.commitIteration("t", n, "work");
    }
    project.write({ "draft.txt": "unsaved\n" });
    const { savedCommit, filesChanged } = await handler.rollbackToIteration("t", 1);

    expect([project.read("a.txt"), project.has("draft.txt"), filesChanged]).toEqual(["1\n", false, 2]);
    expect(project.git("show", `${savedCommit}:draft.txt`)).toBe("unsaved");
    expect(project.git("rev-parse", "HEAD")).toBe(handler.getIterationCommit("t", 2));
    await expect(handler.rollbackToIteration("t", 3)).rejects.toMatchObject({ code: "not_found" });
  });

  test("finds and restores what execute made, without losing the user's uncommitted files", async () => {
    const { project, iterator } = setUp({ qaRunner: passesAt(2) });
    project.write({ "notes.txt": "mine\n" });
    const { history } = await iterator.execute(task);
    const handler = createIterationCommitHandler(project.root);

    expect([1, 2].map((n) => handler.getIterationCommit("t", n))).toEqual(history.map(({ commit }) => commit));
    expect(project.git("status", "--porcelain")).toBe("?? notes.txt");
    for (const n of [1, 0]) {
      await handler.rollbackToIteration("t", n);
      expect([project.read("count.txt"), project.read("notes.txt")]).toEqual([`${n}\n`, "mine\n"]);
    }
  });

  test("passes on why a hook refused", async () => {
    const project = repo();
    project.write({ "a.txt": "1\n", ".git/hooks/pre-commit": "#!/bin/sh\necho no way; exit 1\n" });
    chmodSync(project.path(".git/hooks/pre-commit"), 0o755);
    const handler = createIterationCommitHandler(project.root);
    await expect(handler.commitIteration("t", 1, "work")).rejects.toThrow(/no way/);
    expect(handler.getIterationCommit("t", 1)).toBeNull();
  });
});

describe("the escalation handler", () => {
  test("checkpoints the files, saves the report and then notifies", async () => {
    const project = repo({ "a.txt": "0\n" });
    project.write({ "a.txt": "half done\n" });
    const saved = [];
    const notify = ({ reportPath }) => saved.push(readFileSync(reportPath, "utf8"));
    const checkpointDir = folder().path("reports");
    const context = { task, iteration: 4, previousErrors: [{ message: "still red", code: 7 }] };
    const report = await createEscalationHandler(project.root, { checkpointDir, notify }).escalate(
      "t",
      "stalled",
      context,
    );

    expect(report).toMatchObject({ taskId: "t", reason: "stalled", iterations: 4, lastErrors: [{ code: 7 }] });
    expect(project.git("show", `${report.checkpointCommit}:a.txt`)).toBe("half done");
    expect(project.git("status", "--porcelain")).toBe(" M a.txt");
    expect(saved).toEqual([expect.stringMatching(/still red.*Count up/s)]);
    const twin = JSON.parse(readFileSync(report.reportPath.replace(/md$/, "json"), "utf8"));
    expect(escalationSchema.parse(twin).checkpointCommit).toBe(report.checkpointCommit);
    expect(readdirSync(checkpointDir)).toHaveLength(2);
  });

  test("makes do with no context, and tells stderr when nothing else is notified", async () => {
    const project = repo();
    const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    const notify = () => Promise.reject(new Error("offline"));
    const plain = await createEscalationHandler(project.root).escalate("t", "timeout", {});
    const unsent = await createEscalationHandler(project.root, { notify }).escalate("t", "timeout");

    expect(stderr.mock.calls.flat()).toEqual([
      expect.stringContaining(plain.reportPath),
      expect.stringContaining(`${unsent.reportPath} (notify failed: offline)`),
    ]);
    expect(plain.reportPath).not.toBe(unsent.reportPath);
    expect(project.git("status", "--porcelain")).toBe("");
    await expect(createEscalationHandler(project.root).escalate("t", "complete")).rejects.toThrow(/Bad reason/);
  });
});

test("outside a repository, each component gives a typed error", async () => {
  const { root } = folder();
  const calls = [
    () => createGitDiffContextBuilder(root).buildDiffContext("a", "b"),
    () => createIterationCommitHandler(root).commitIteration("t", 1, "work"),
    () => createIterationCommitHandler(root).rollbackToIteration("t", 1),
    () => createEscalationHandler(root).escalate("t", "timeout", {}),
  ];
  for (const call of calls) await expect(call()).rejects.toMatchObject({ code: "not_a_repository" });
  expect(readdirSync(root)).toEqual([]);
});

test("any taskId is safe in a ref and a file name, and keeps its own commits", async () => {
  fc.assert(fc.property(fc.string({ unit: "binary", maxLength: 300 }), (taskId) => isRefPart(loopNameOf(taskId))));
  const taskIds = ["../../up", "a b", "A B", "x.lock", "", "日本語\0@{", "long".repeat(200)];
  const { project, iterator } = setUp({ agentRunner: ({ task }) => project.write({ "id.txt": task.taskId }) });
  const commits = [];
  for (const taskId of taskIds) commits.push((await iterator.execute({ ...task, taskId })).finalCommit);

  const handler = createIterationCommitHandler(project.root);
  expect(taskIds.map((taskId) => handler.getIterationCommit(taskId, 1))).toEqual(commits);
  expect(new Set(commits).size).toBe(taskIds.length);
  const escalation = createEscalationHandler(project.root, { checkpointDir: "out", notify: () => {} });
  for (const taskId of taskIds) await escalation.escalate(taskId, "error");
  expect(readdirSync(project.path("out"))).toHaveLength(taskIds.length * 2);
});
