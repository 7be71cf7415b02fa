import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectAt, repo, tempDir } from "../support/project";
import { filesIn, open, rollBack, save } from "./support";

const APP = "packages/[café] app";

test("a project in a subfolder sees, commits and restores only that folder", async () => {
  const top = repo({ "top.txt": "1\n", [`${APP}/a.txt`]: "1\n", [`${APP}/gone.txt`]: "x\n", [`${APP}2/b.txt`]: "1\n" });
  const app = projectAt(top.path(APP));
  const workspace = open(app);
  const start = await save(app);
  top.write({ "top.txt": "2\n", ".env": "X=1\n" });
  top.git("add", "top.txt");
  expect(await workspace.snapshot()).toEqual({ tree: top.git("rev-parse", `${start}^{tree}`), leftOut: [] });

  app.write({ "a.txt": "2\n", "new.txt": "2\n", ".msw/ralph-state.json": "{}" });
  rmSync(app.path("gone.txt"));
  const changed = ["a.txt", "gone.txt", "new.txt"];
  expect((await workspace.diff("HEAD", await save(app, "1"))).changes.map(({ path }) => path)).toEqual(changed);
  expect(await workspace.uncommittedPaths()).toEqual(changed);

  await workspace.commit({ message: "work", exclude: ["new.txt"] });
  expect(filesIn(top, "HEAD")).toEqual([`${APP}/a.txt`, `${APP}2/b.txt`, "top.txt"]);
  expect(top.git("diff", "--cached", "--name-only")).toBe("top.txt");

  await rollBack(app, start);
  expect([app.read("a.txt"), app.read("gone.txt"), app.has("new.txt")]).toEqual(["1\n", "x\n", false]);
  expect(top.read("top.txt")).toBe("2\n");
});

test("a folder that git does not track yet works, reached through a link too", async () => {
  const top = repo({ "top.txt": "1\n" });
  top.write({ "app/a.txt": "1\n" });
  const link = join(tempDir(), "link");
  symlinkSync(top.path("app"), link, "junction");
  expect(filesIn(top, await save(projectAt(link)))).toEqual(["app/a.txt"]);
});
