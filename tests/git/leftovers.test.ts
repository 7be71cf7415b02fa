import { readdirSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { repo } from "../support/project";
import { filesIn, open, save } from "./support";

test("the user's index.lock stops a commit but no snapshot, and is left in place", async () => {
  const project = repo();
  project.write({ "a.txt": "1\n", ".git/index.lock": "" });
  utimesSync(project.path(".git/index.lock"), 0, 0);
  expect(filesIn(project, await save(project))).toEqual(["a.txt"]);
  expect(await open(project).uncommittedPaths()).toEqual(["a.txt"]);
  const outcome = await open(project).commit({ message: "work", exclude: [] });
  expect(outcome).toEqual({ kind: "failed", output: expect.stringContaining("index.lock"), needsUser: true });
  expect(project.has(".git/index.lock")).toBe(true);
});

test("locks left on the loop's refs block nothing", async () => {
  const project = repo();
  project.write({ ".git/refs/ralph/loop/0.lock": "" });
  expect(await save(project)).toBe(await open(project).resolve("0"));
  project.write({ ".git/refs/ralph/loop/0.lock": "" });
  await open(project).discard();
  expect(await open(project).labels()).toEqual([]);
});

test("a private index that is locked and cut short is replaced", async () => {
  const project = repo({ "a.txt": "1\n" });
  await save(project);
  for (const name of readdirSync(project.path(".git/ralph/loop"))) {
    project.write({ [`.git/ralph/loop/${name}`]: "DIRC", [`.git/ralph/loop/${name}.lock`]: "" });
  }
  expect(filesIn(project, await save(project))).toEqual(["a.txt"]);
  expect(readdirSync(project.path(".git/ralph/loop"))).toHaveLength(1);
});

test("a snapshot that git gc pruned is taken again", async () => {
  const project = repo();
  project.write({ "src/a.txt": "1\n" });
  utimesSync(project.path("src/a.txt"), 1000, 1000);
  const workspace = open(project);
  await workspace.snapshot();
  project.git("gc", "--quiet", "--prune=now");
  expect(project.git("show", `${(await workspace.snapshot()).tree}:src/a.txt`)).toBe("1");
  project.git("fsck", "--strict");
});

test("snapshots at the same time agree", async () => {
  const project = repo();
  project.write({ "a.txt": "1\n" });
  const snapshots = await Promise.all([1, 2, 3, 4].map(() => open(project).snapshot()));
  expect(snapshots.map(({ tree }) => filesIn(project, tree))).toEqual(Array(4).fill(["a.txt"]));
});

test("edits of the same size in quick succession are all seen", async () => {
  const project = repo({ "a.txt": "0" });
  for (const text of "12345") {
    project.write({ "a.txt": text });
    expect(project.git("show", `${(await open(project).snapshot()).tree}:a.txt`)).toBe(text);
  }
});
