import { expect, test } from "vitest";
import { repo } from "../support/project";
import { open, save } from "./support";

test("with no identity, checkpoints and commits are ralph's", async () => {
  const project = repo();
  project.git("config", "--remove-section", "user");
  project.git("config", "user.useConfigOnly", "true");
  project.write({ "a.txt": "1\n" });
  const checkpoint = await save(project);
  await open(project).commit({ message: "work", exclude: [] });
  expect([checkpoint, "HEAD"].map((name) => project.git("log", "-1", "--format=%an", name))).toEqual([
    "ralph",
    "ralph",
  ]);
});

test("required signing is skipped for a checkpoint and never for a commit", async () => {
  const project = repo();
  project.git("config", "commit.gpgSign", "true");
  project.git("config", "gpg.program", "false");
  project.write({ "a.txt": "1\n" });
  expect(await save(project)).toBe(project.git("rev-parse", "refs/ralph/loop/0"));
  const outcome = await open(project).commit({ message: "work", exclude: [] });
  expect(outcome).toEqual({ kind: "failed", needsUser: true, output: expect.stringContaining("gpg") });
});
