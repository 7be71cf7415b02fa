import { expect, test, vi } from "vitest";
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

test.each([
  ["name = Ada", "Ada <ralph@localhost>"],
  ["email = ada@example.invalid", "ralph <ada@example.invalid>"],
  ["name = Ada\nname =\nemail = ada@example.invalid", "ralph <ada@example.invalid>"],
  ["name =\nName = Ada\nemail = ada@example.invalid", "Ada <ada@example.invalid>"],
])("with %j set, only what is missing is filled in", async (lines, author) => {
  vi.stubEnv("EMAIL", "");
  const project = repo();
  project.git("config", "--remove-section", "user");
  project.write({ ".git/config": `${project.read(".git/config")}[user]\n${lines}\n`, "a.txt": "1\n" });
  await open(project).commit({ message: "work", exclude: [] });
  expect(project.git("log", "-1", "--format=%an <%ae>")).toBe(author);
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
