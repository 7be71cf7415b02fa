import { expect, test } from "vitest";
import { projectAt, repo } from "../support/project";
import { filesIn, open, rollBack, save } from "./support";

test.each(["--sparse-index", "--no-sparse-index"])("with %s, absent files are not deleted ones", async (flag) => {
  const project = repo({ "in/a.txt": "1\n", "out/b.txt": "1\n" });
  project.git("sparse-checkout", "set", "--cone", flag, "in");
  const start = await save(project);
  expect(filesIn(project, await save(projectAt(project.path("in")), "1"))).toEqual(["in/a.txt"]);
  project.write({ "in/a.txt": "2\n", "new/c.txt": "2\n" });
  const changed = await open(project).changedPaths(start, await save(project, "2"));
  expect(changed.map(({ path }) => path)).toEqual(["in/a.txt", "new/c.txt"]);

  await open(project).commit({ message: "work", exclude: [] });
  expect(filesIn(project, "HEAD")).toEqual(["in/a.txt", "new/c.txt", "out/b.txt"]);
  expect(project.git("status", "--porcelain")).toBe("");
  await rollBack(project, start);
  expect([project.read("in/a.txt"), project.has("out")]).toEqual(["1\n", false]);
});
