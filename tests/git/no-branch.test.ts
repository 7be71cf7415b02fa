import { expect, test } from "vitest";
import { currentBranch } from "../../src/git/worktrees";
import { folder, repo } from "../support/project";
import { filesIn, open, save } from "./support";

test.each(["sha1", "sha256"])("a %s repository with no commits gets checkpoints and a first commit", async (format) => {
  const project = folder();
  project.git("init", "-q", `--object-format=${format}`);
  const workspace = open(project);
  const start = await save(project);
  expect(await workspace.head()).toBeNull();
  expect(await workspace.commit({ message: "empty", exclude: [] })).toEqual({ kind: "nothing" });
  project.write({ "a.txt": "1\n" });
  expect((await workspace.diff(start, await save(project, "1"))).stats.additions).toBe(1);
  expect(project.has(".git/index")).toBe(false);
  await workspace.commit({ message: "first", exclude: [] });
  expect([filesIn(project, "HEAD"), project.git("status", "--porcelain")]).toEqual([["a.txt"], ""]);
});

test("a commit on a detached HEAD moves no branch", async () => {
  const project = repo();
  project.git("checkout", "-q", "--detach");
  project.write({ "a.txt": "1\n" });
  await open(project).commit({ message: "work", exclude: [] });
  expect([filesIn(project, "HEAD"), filesIn(project, "main")]).toEqual([["a.txt"], []]);
  expect(await currentBranch(project.root)).toBeNull();
});
