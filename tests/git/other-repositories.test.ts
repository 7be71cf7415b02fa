import { expect, test } from "vitest";
import { locateRepository } from "../../src/git/repository";
import { projectAt, repo } from "../support/project";
import { filesIn, open, rollBack, save } from "./support";

function withSubmodule() {
  const project = repo();
  project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo({ "lib.txt": "1\n" }).root, "lib");
  project.commitAll();
  return { project, lib: projectAt(project.path("lib")) };
}

test("a nested repository is named and left alone", async () => {
  const project = repo();
  const start = await save(project);
  project.write({ "vendor/tool/a.txt": "1\n" });
  project.git("init", "-q", "vendor/tool");
  expect((await open(project).snapshot()).leftOut).toEqual([{ path: "vendor/tool", why: "repository" }]);
  expect(await open(project).commit({ message: "work", exclude: [] })).toEqual({ kind: "nothing" });
  await rollBack(project, start);
  expect(project.has("vendor/tool/a.txt")).toBe(true);
});

test("a submodule that moved is one line of the diff, and a rollback leaves it", async () => {
  const { project, lib } = withSubmodule();
  const start = await save(project);
  lib.write({ "lib.txt": "2\n" });
  await open(lib).commit({ message: "work", exclude: [] });
  project.write({ "z.txt": "z\n" });
  expect((await open(project).diff(start, await save(project, "1"))).changes).toMatchObject([
    { path: "lib", omitted: "submodule", patch: "" },
    { path: "z.txt", patch: "@@ -0,0 +1 @@\n+z\n" },
  ]);
  await rollBack(project, start);
  expect(lib.read("lib.txt")).toBe("2\n");
});

test("a submodule can be the project", async () => {
  const { project, lib } = withSubmodule();
  const gitDir = project.path(".git/modules/lib");
  expect(locateRepository(lib.root)).toEqual({ workTree: lib.root, gitDir, commonDir: gitDir });
  expect(filesIn(lib, await save(lib))).toEqual(["lib.txt"]);
});

test("a .git folder that is no repository is passed over", () => {
  const project = repo();
  project.write({ "app/.git/notes": "" });
  expect(locateRepository(project.path("app"))?.workTree).toBe(project.root);
});
