import { renameSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DiffStream } from "../../src/git/diff";
import { repo } from "../support/project";
import { open, save } from "./support";

test("after a diff that has found a rename, the changed paths still hold both names", async () => {
  const project = repo({ "old.txt": "same\n" });
  const from = await save(project);
  renameSync(project.path("old.txt"), project.path("new.txt"));
  const to = await save(project, "1");
  expect((await open(project).diff(from, to)).changes).toMatchObject([{ status: "renamed" }]);
  expect(await open(project).pathsBetween(from, to)).toEqual(["new.txt", "old.txt"]);
});

test("renames are found, and lock files and binaries are only named", async () => {
  const project = repo({ "edited.txt": "1\n2\n3\n4\n5\n", "moved.txt": "same\n" });
  renameSync(project.path("edited.txt"), project.path("a.txt"));
  renameSync(project.path("moved.txt"), project.path("b.txt"));
  project.write({
    "a.txt": "1\n2\n3\n4\n5\n6\n",
    "empty.txt": "",
    "logo.png": Buffer.from([137, 0, 1]),
    "package-lock.json": "{}\n",
    "z.patch": "diff --git a/x b/x\n",
  });
  expect((await open(project).diff("HEAD", await save(project))).changes).toMatchObject([
    { path: "a.txt", oldPath: "edited.txt", status: "renamed", additions: 1, patch: expect.stringContaining("+6") },
    { path: "b.txt", oldPath: "moved.txt", status: "renamed", additions: 0, patch: "" },
    { path: "empty.txt", status: "added", patch: "" },
    { path: "logo.png", omitted: "binary", patch: "" },
    { path: "package-lock.json", omitted: "lockfile", additions: 1, patch: "" },
    { path: "z.patch", patch: "@@ -0,0 +1 @@\n+diff --git a/x b/x\n" },
  ]);
});

test("a revision that is unknown or looks like an option is refused", async () => {
  const project = repo();
  await expect(open(project).diff("--output=x", "HEAD")).rejects.toThrow("is not a git revision");
  await expect(open(project).diff("HEAD", "nowhere")).rejects.toMatchObject({ code: "git_failed" });
  expect((await open(project).diff("HEAD", "main")).changes).toEqual([]);
});

test("git's output is read the same wherever the chunks end", () => {
  const section = fc.array(fc.string()).map((lines) => `diff --git a b\n${lines.map((l) => `+${l}\n`).join("")}`);
  fc.assert(
    fc.property(fc.array(section, { minLength: 1 }), fc.integer({ min: 1, max: 40 }), (sections, size) => {
      const seen: unknown[] = [];
      const stream = new DiffStream({ onSummary: (x) => seen.push(x), onSection: (x) => seen.push(x) }, 60);
      const output = Buffer.from(`:record\0name\0\0${sections.join("")}`);
      for (let at = 0; at < output.length; at += size) stream.write(output.subarray(at, at + size));
      stream.end();
      expect(seen).toEqual([[":record", "name"], ...sections.map((text) => (text.length > 60 ? null : text))]);
    }),
  );
});
