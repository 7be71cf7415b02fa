import { expect, test } from "vitest";
import { tryGit } from "../../src/git/client";
import { repo } from "../support/project";

test("output that arrives after git has exited is not lost", async () => {
  const project = repo();
  project.git("config", "alias.late", "!(sleep 0.3; echo out; echo err >&2) & exit 3");
  const { exitCode, stdout, stderr } = await tryGit({ cwd: project.root, args: ["late"] });
  expect([exitCode, stdout.toString(), stderr]).toEqual([3, "out\n", "err\n"]);
});
