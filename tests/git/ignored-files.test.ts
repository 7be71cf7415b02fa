import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { repo } from "../support/project";
import { filesIn, rollBack, save } from "./support";

test("an ignored file is in once the agent force-adds it, and so are later edits", async () => {
  const project = repo({ ".gitignore": "dist\n" });
  project.write({ "dist/a.js": "1\n", "dist/b.js": "1\n" });
  expect(filesIn(project, await save(project))).toEqual([".gitignore"]);
  project.git("add", "--force", "dist/a.js");
  project.commitAll();
  expect(filesIn(project, await save(project))).toEqual([".gitignore", "dist/a.js"]);
  rmSync(project.path("dist/a.js"));
  await save(project);
  project.write({ "dist/a.js": "2\n" });
  expect(project.git("show", `${await save(project)}:dist/a.js`)).toBe("2");
});

test("files leave the snapshot when a new rule ignores them, and a rollback does not overwrite them", async () => {
  const project = repo();
  project.write({ "cache/data": "old\n" });
  const start = await save(project);
  project.write({ ".gitignore": "cache\n", "cache/data": "new\n" });
  expect(filesIn(project, await save(project, "1"))).toEqual([".gitignore"]);
  await rollBack(project, start);
  expect([project.has(".gitignore"), project.read("cache/data")]).toEqual([false, "new\n"]);
});

test("a rollback keeps a file whose ignore rule the agent dropped", async () => {
  const project = repo({ ".gitignore": "local.db\n" });
  project.write({ "local.db": "mine\n" });
  const start = await save(project);
  project.write({ ".gitignore": "", "new.txt": "new\n" });
  await rollBack(project, start);
  expect([project.read("local.db"), project.has("new.txt")]).toEqual(["mine\n", false]);
});

test("a rollback does not replace a folder that holds an ignored file", async () => {
  const project = repo({ ".gitignore": "*.log\n", out: "a file\n" });
  const start = await save(project);
  rmSync(project.path("out"));
  project.write({ "out/run.log": "mine\n" });
  await rollBack(project, start);
  expect(project.read("out/run.log")).toBe("mine\n");
});

test.each(["--assume-unchanged", "--skip-worktree"])("a rollback spares an edit hidden by %s", async (flag) => {
  const project = repo({ "config.ini": "1\n" });
  const start = await save(project);
  project.write({ "config.ini": "2\n" });
  project.commitAll();
  project.git("update-index", flag, "config.ini");
  project.write({ "config.ini": "mine\n" });
  await rollBack(project, start);
  expect(project.read("config.ini")).toBe("mine\n");
});
