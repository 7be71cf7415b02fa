import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { openWorkspace } from "../../src/git/workspace";
import { folder, repo } from "../support/project";
import { open, rollBack, save, userState } from "./support";

test("there is no workspace outside git", () => {
  expect(openWorkspace(folder().root, "loop")).toBeNull();
});

test("a turn is saved, compared, committed and rolled back", async () => {
  const project = repo({ "a.txt": "one\n", "gone.txt": "bye\n" });
  const workspace = open(project);
  const start = await save(project);
  project.write({ "a.txt": "two\n", "src/new.txt": "new\n" });
  rmSync(project.path("gone.txt"));
  const { tree } = await workspace.snapshot();

  expect(await workspace.diff(start, tree)).toEqual({
    changes: [
      { path: "a.txt", status: "modified", additions: 1, deletions: 1, patch: "@@ -1 +1 @@\n-one\n+two\n" },
      { path: "gone.txt", status: "deleted", additions: 0, deletions: 1, patch: "@@ -1 +0,0 @@\n-bye\n" },
      { path: "src/new.txt", status: "added", additions: 1, deletions: 0, patch: "@@ -0,0 +1 @@\n+new\n" },
    ],
    stats: { filesChanged: 3, additions: 2, deletions: 2 },
  });
  expect(await workspace.changedPaths(start, tree)).toEqual([
    { path: "a.txt", status: "modified", blob: project.git("hash-object", "a.txt") },
    { path: "gone.txt", status: "deleted", blob: "0".repeat(40) },
    { path: "src/new.txt", status: "added", blob: project.git("hash-object", "src/new.txt") },
  ]);
  expect(await workspace.readVersions(start, tree, (path) => path !== "gone.txt")).toEqual([
    { path: "a.txt", before: "one\n", after: "two\n" },
    { path: "src/new.txt", before: null, after: "new\n" },
  ]);

  const outcome = await workspace.commit({ message: "work", exclude: [] });
  expect(outcome).toEqual({ kind: "committed", changedByHook: false, commit: await workspace.head() });
  expect(project.git("rev-parse", "HEAD^{tree}")).toBe(tree);
  expect(project.git("status", "--porcelain")).toBe("");

  await rollBack(project, start);
  expect([project.read("a.txt"), project.read("gone.txt"), project.has("src")]).toEqual(["one\n", "bye\n", false]);
});

test("staged, unstaged, untracked and stashed work stays as it was", async () => {
  const project = repo({ "staged.txt": "1\n", "unstaged.txt": "1\n" });
  project.write({ "staged.txt": "stashed\n" });
  project.git("stash");
  project.write({ "staged.txt": "2\n", "unstaged.txt": "2\n", "new/untracked.txt": "2\n" });
  project.git("add", "staged.txt");
  const before = userState(project);

  const start = await save(project);
  expect(await open(project).uncommittedPaths()).toEqual(["staged.txt", "unstaged.txt", "new/untracked.txt"]);
  project.write({ "staged.txt": "3\n", "more.txt": "3\n" });
  await rollBack(project, start);

  expect(userState(project)).toEqual(before);
});
