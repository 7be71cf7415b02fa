import { expect, test } from "vitest";
import { repo } from "../support/project";
import { filesIn, open, rollBack, save } from "./support";

const own = (text: string) => ({
  ".msw/ralph-state.json": text,
  ".msw/ralph-state.json.corrupt-1": text,
  ".msw/loops/a/state.json": text,
  ".planning/ralph.log": text,
});

test("ralph's own files enter no snapshot or commit, and their neighbours do", async () => {
  const project = repo();
  project.write({ ...own("1"), ".msw/ralph-notes.md": "theirs" });
  expect(filesIn(project, await save(project))).toEqual([".msw/ralph-notes.md"]);
  expect(await open(project).uncommittedPaths()).toEqual([".msw/ralph-notes.md"]);
  await open(project).commit({ message: "work", exclude: [] });
  expect(filesIn(project, "HEAD")).toEqual([".msw/ralph-notes.md"]);
});

test("once somebody has committed them, they are still not saved, committed or restored", async () => {
  const project = repo(own("1"));
  project.write(own("2"));
  expect(filesIn(project, await save(project))).toEqual([]);
  expect(await open(project).commit({ message: "work", exclude: [] })).toEqual({ kind: "nothing" });
  await rollBack(project, "HEAD");
  expect(project.read(".planning/ralph.log")).toBe("2");
});
