import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { listLoopRefs, readLoopRef } from "../../src/git/checkpoints";
import { folder, repo } from "../support/project";
import { onWindows, open, save } from "./support";

test("checkpoints form a chain, keep their message as text and list in order", async () => {
  const project = repo();
  const workspace = open(project);
  const { tree } = await workspace.snapshot();
  let parent: string | null = null;
  for (const label of ["10", "2", "undo"]) {
    parent = await workspace.checkpoint({ tree, label, parent, message: label === "2" ? "" : `--amend $(${label})\0` });
  }
  expect(await workspace.labels()).toEqual(["2", "10", "undo"]);
  expect(project.git("log", "--format=%s", "refs/ralph/loop/undo")).toBe("--amend $(undo)\nralph\n--amend $(10)");
  expect([await workspace.resolve("3"), await workspace.resolve("undo~1")]).toEqual([null, null]);
});

test("loose and packed refs are read without git", async () => {
  const project = repo();
  const packed = await save(project, "1");
  project.git("pack-refs", "--all");
  const loose = await save(project, "11");
  const labels = ["1", "11", "2", "../../heads/main"];
  expect(labels.map((label) => readLoopRef(project.root, "loop", label))).toEqual([packed, loose, null, null]);
  expect(readLoopRef(folder().root, "loop", "1")).toBeNull();
});

test("a checkpoint replaces one of the same label, loose or packed, and git finds nothing amiss", async () => {
  const project = repo();
  await save(project, "0");
  for (const [version, packed] of [false, false, true, false].entries()) {
    if (packed) project.git("pack-refs", "--all");
    project.write({ "a.txt": `${version}\n` });
    const commit = await save(project, "1");
    expect(project.git("rev-parse", "refs/ralph/loop/1")).toBe(commit);
  }
  expect(project.git("fsck", "--strict", "--no-dangling")).toBe("");
});

test.skipIf(onWindows)("in a repository that a group shares, the group may write the loop's refs too", async () => {
  const project = folder();
  project.git("init", "-q", "--shared=group");
  await save(project);
  expect(statSync(project.path(".git/refs/ralph/loop")).mode & 0o070).toBe(0o070);
});

test.runIf(process.platform === "linux")("in one that it may only read, it may read them under any umask", async () => {
  const project = folder();
  project.git("init", "-q", "--shared=0640");
  const umask = process.umask(0o077);
  await save(project).finally(() => process.umask(umask));
  expect(statSync(project.path(".git/refs/ralph/loop")).mode & 0o070).toBe(0o050);
});

test("discarding a loop spares one with a similar name", async () => {
  const project = repo();
  await save(project);
  const other = await open(project, "loop-2").checkpoint({
    tree: "HEAD^{tree}",
    label: "0",
    parent: null,
    message: "x",
  });
  expect(await listLoopRefs(project.root)).toHaveLength(2);
  await open(project).discard();
  const newestMs = Number(project.git("log", "-1", "--format=%ct", other)) * 1000;
  expect(await listLoopRefs(project.root)).toEqual([{ loopId: "loop-2", newestMs }]);
  expect(project.has(".git/ralph/loop")).toBe(false);
});

test("checkpoints outlive git clean and git gc", async () => {
  const project = repo();
  project.write({ "a.txt": "1\n" });
  await save(project);
  project.git("clean", "-fdxq");
  project.git("gc", "--quiet", "--prune=now");
  expect(project.git("show", "refs/ralph/loop/0:a.txt")).toBe("1");
});

test("a loop id that is no safe name is refused", () => {
  expect(() => open(repo(), "../objects")).toThrow("cannot be part of a git ref");
});
