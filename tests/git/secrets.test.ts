import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { isSecret } from "../../src/git/file-kinds";
import { repo } from "../support/project";
import { filesIn, open, rollBack, save } from "./support";

test.each([
  ".env",
  ".env.local",
  "api/.env.production",
  "prod.env",
  ".ENV",
  "id_rsa",
  "tls/server.key",
  "cert.pem",
  ".npmrc",
  ".aws/credentials",
  "credentials.json",
  "config/secrets.yml",
  "service-account.json",
  ".docker/config.json",
])("%s is a likely secret", (path) => expect(isSecret(path)).toBe(true));

test.each([
  ".env.example",
  ".env.local.sample",
  "src/env.ts",
  "src/credentials.ts",
  "docs/secrets.md",
  "id_rsa.pub",
  "keyboard.json",
  ".environment",
  "secrets.example.json",
  ".env/lib/site.py",
])("%s is not", (path) => expect(isSecret(path)).toBe(false));

test("an untracked secret is named, and never stored or committed", async () => {
  const project = repo();
  project.write({ ".env": "TOKEN=1\n", ".env.example": "TOKEN=\n", "planned.key": "KEY\n" });
  project.git("add", "--intent-to-add", "planned.key");
  const { tree, leftOut } = await open(project).snapshot();
  await open(project).commit({ message: "work", exclude: [] });

  expect(leftOut).toEqual([
    { path: "planned.key", why: "secret" },
    { path: ".env", why: "secret" },
  ]);
  expect(filesIn(project, tree)).toEqual([".env.example"]);
  expect(filesIn(project, "HEAD")).toEqual([".env.example"]);
  expect(() => project.git("cat-file", "-e", project.git("hash-object", ".env"))).toThrow();
});

test("a tracked secret is named and not shown, under a new name too", async () => {
  const lines = "A=1\nB=2\nC=3\nD=4\n";
  const project = repo({ ".env": "TOKEN=1\n", "old.key": lines });
  project.git("mv", "old.key", "notes.txt");
  project.write({ ".env": "TOKEN=2\n", "notes.txt": `${lines}E=5\n` });
  const { changes } = await open(project).diff("HEAD", await save(project));
  expect(changes).toMatchObject([
    { path: ".env", omitted: "secret", patch: "" },
    { path: "notes.txt", oldPath: "old.key", omitted: "secret", patch: "" },
  ]);
});

test("a tracked secret that is deleted and comes back is in the snapshot again", async () => {
  const project = repo({ ".npmrc": "fund=false\n" });
  rmSync(project.path(".npmrc"));
  expect(filesIn(project, await save(project))).toEqual([]);
  project.write({ ".npmrc": "fund=true\n" });
  expect(filesIn(project, await save(project))).toEqual([".npmrc"]);
});

test("a rollback keeps the user's secret after the agent committed it", async () => {
  const project = repo();
  project.write({ ".env": "TOKEN=1\n" });
  const start = await save(project);
  project.commitAll();
  await rollBack(project, start);
  expect(project.read(".env")).toBe("TOKEN=1\n");
});
