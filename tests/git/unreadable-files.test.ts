import { chmodSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { repo } from "../support/project";
import { filesIn, onWindows, open } from "./support";

// Permissions do not hold root back.
const cannotTest = onWindows || process.getuid?.() === 0;

test.skipIf(cannotTest)("unreadable files and folders are named, and the rest is saved", async () => {
  const project = repo({ "tracked.txt": "1\n" });
  project.write({ "tracked.txt": "22\n", "closed/a.txt": "1\n", "new.txt": "1\n", "ok.txt": "1\n" });
  const closed = ["closed", "tracked.txt", "new.txt"];
  for (const path of closed) chmodSync(project.path(path), 0);
  onTestFinished(() => chmodSync(project.path("closed"), 0o700));
  const { tree, leftOut } = await open(project).snapshot();
  expect(leftOut).toEqual(closed.map((path) => ({ path, why: "unreadable" })));
  expect(filesIn(project, tree)).toEqual(["ok.txt", "tracked.txt"]);
});

test.skipIf(cannotTest)("a read-only repository gives an error that says so", async () => {
  const project = repo();
  chmodSync(project.path(".git"), 0o500);
  onTestFinished(() => chmodSync(project.path(".git"), 0o700));
  await expect(open(project).snapshot()).rejects.toThrow("Check its permissions");
});
