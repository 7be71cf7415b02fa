import { expect, test } from "vitest";
import { projectAt, repo } from "../support/project";
import { filesIn, open, save, userState } from "./support";

function inConflict(command: string) {
  const project = repo({ "a.txt": "base\n", "app/b.txt": "b\n" });
  project.git("checkout", "-q", "-b", "other");
  project.write({ "a.txt": "theirs\n" });
  project.commitAll();
  project.git("checkout", "-q", "main");
  project.write({ "a.txt": "ours\n" });
  project.commitAll();
  const [name = "", ...options] = command.split(" ");
  const source = name === "am" ? project.git("format-patch", "-1", "-o", ".git/patches", "other") : "other";
  expect(() => project.git(name, ...options, source)).toThrow();
  return project;
}

// --whitespace makes a rebase apply patches, as "am" does. git 2.25 has no --apply.
test.each(["merge", "rebase", "rebase --whitespace=nowarn", "am --3way", "cherry-pick"])(
  "in the middle of a %s, files are saved but not committed",
  async (command) => {
    const project = inConflict(command);
    const before = userState(project);
    expect(project.git("show", `${await save(project)}:a.txt`)).toContain("<<<<<<<");
    const outcome = await open(project).commit({ message: "work", exclude: [] });
    const [name] = command.split(" ");
    expect(outcome).toEqual({ kind: "failed", output: expect.stringContaining(`A git ${name} is in progress`) });
    expect(userState(project)).toEqual(before);
  },
);

test("a conflict outside the project folder does not stop a snapshot", async () => {
  const project = inConflict("merge");
  expect(filesIn(project, await save(projectAt(project.path("app"))))).toEqual(["app/b.txt"]);
});
