import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { repo } from "../support/project";
import { filesIn, onWindows, open, rollBack, save } from "./support";

const NAMES = ["with space.txt", "日本語/🙂.txt", "--force", "[a].txt", "it's $(x).txt"].concat(
  onWindows ? [] : ["line\nbreak", "tab\there", 'quo"te', "back\\slash", ":(top)x", "*", "a\ndiff --git b"],
);

test("odd names are saved, shown, committed and restored", async () => {
  const project = repo();
  const workspace = open(project);
  const start = await save(project);
  project.write(Object.fromEntries(NAMES.map((name, n) => [name, `é ${n}\n`])));
  const turn = await save(project, "1");

  const { changes } = await workspace.diff(start, turn);
  expect(new Map(changes.map(({ path, patch }) => [path, patch]))).toEqual(
    new Map(NAMES.map((name, n) => [name, `@@ -0,0 +1 @@\n+é ${n}\n`])),
  );
  expect((await workspace.uncommittedPaths()).sort()).toEqual(NAMES.toSorted());
  await workspace.commit({ message: "work", exclude: ["[a].txt"] });
  expect(filesIn(project, "HEAD").sort()).toEqual(NAMES.filter((name) => name !== "[a].txt").sort());
  await rollBack(project, start);
  expect(NAMES.filter(project.has)).toEqual([]);
  await rollBack(project, turn);
  expect(NAMES.filter(project.has)).toEqual(NAMES);
});

test.runIf(process.platform === "linux")("a name that is not UTF-8 is saved and restored", async () => {
  const project = repo();
  const file = Buffer.concat([Buffer.from(project.path("caf")), Buffer.from([0xe9])]);
  writeFileSync(file, "coffee\n");
  const start = await save(project);
  rmSync(file);
  await rollBack(project, start);
  expect(readFileSync(file, "utf8")).toBe("coffee\n");
});

test.skipIf(onWindows)("files, folders and links can take each other's place", async () => {
  const project = repo({ "a/x": "x\n", b: "b\n", c: "c\n", "d/x": "x\n", "z/x": "z\n" });
  const start = await save(project);
  for (const name of ["a", "b", "c", "d"]) rmSync(project.path(name), { recursive: true });
  project.write({ a: "now a file\n", "b/y": "now a folder\n", "z/x": "last\n" });
  symlinkSync("a", project.path("c"));
  symlinkSync("z", project.path("d"));
  const turn = await save(project, "1");
  expect(filesIn(project, turn)).toEqual(["a", "b/y", "c", "d", "z/x"]);
  expect((await open(project).diff(start, turn)).changes.at(-1)?.patch).toBe("@@ -1 +1 @@\n-z\n+last\n");

  for (const target of [start, turn, start]) {
    await rollBack(project, target);
    expect((await open(project).snapshot()).tree).toBe(project.git("rev-parse", `${target}^{tree}`));
  }
});
