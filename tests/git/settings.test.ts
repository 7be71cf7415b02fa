import { readdirSync, rmSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { repo, tempDir } from "../support/project";
import { addHook, filesIn, open, rollBack, save, userState } from "./support";

afterEach(() => vi.unstubAllEnvs());

test("colour, prefix, context, textconv and external diff settings change nothing", async () => {
  const project = repo({ ".gitattributes": "*.txt diff=loud\n", "a.txt": "1\n\n2\n" });
  const settings = {
    "color.ui": "always",
    "diff.noprefix": "true",
    "diff.context": "0",
    "diff.suppressBlankEmpty": "true",
    "diff.external": "false",
    "diff.loud.command": "false",
    "diff.loud.textconv": "false",
    "status.showUntrackedFiles": "no",
  };
  for (const setting of Object.entries(settings)) project.git("config", ...setting);
  vi.stubEnv("GIT_DIFF_OPTS", "-u0");
  project.write({ "a.txt": "1\n\n3\n", "b.txt": "" });
  const { changes } = await open(project).diff("HEAD", await save(project));
  expect(changes.map((change) => change.patch)).toEqual(["@@ -1,3 +1,3 @@\n 1\n \n-2\n+3\n", ""]);
  expect(await open(project).uncommittedPaths()).toEqual(["a.txt", "b.txt"]);
});

test("a file that is marked -diff is not shown, even once its .gitattributes is gone", async () => {
  const project = repo({ "gen/.gitattributes": "*.dat -diff\n", "gen/c.dat": "1\n" });
  rmSync(project.path("gen"), { recursive: true });
  const { changes } = await open(project).diff("HEAD", await save(project));
  expect(changes[1]).toMatchObject({ path: "gen/c.dat", omitted: "binary", patch: "" });
});

test("autocrlf gives clean patches, and files come back with their CRLF", async () => {
  const project = repo();
  project.git("config", "core.autocrlf", "true");
  project.git("config", "core.safecrlf", "true");
  project.write({ "a.txt": "1\r\n", "mixed.txt": "1\r\n2\n" });
  const start = await save(project);
  project.write({ "a.txt": "22\r\n" });
  expect((await open(project).diff(start, await save(project, "1"))).changes[0]?.patch).toBe("@@ -1 +1 @@\n-1\n+22\n");
  await rollBack(project, start);
  expect(project.read("a.txt")).toBe("1\r\n");
});

test("a rollback runs the project's filters on files that it writes", async () => {
  const project = repo({ ".gitattributes": "*.txt eol=crlf\n", "a.txt": "1\r\n" });
  const start = await save(project);
  project.write({ "a.txt": "22\r\n" });
  await rollBack(project, start);
  expect(project.read("a.txt")).toBe("1\r\n");
});

test.each(["is split", "will be split"])(
  "an index that %s gains no files, and no hook hears of a checkpoint",
  async (when) => {
    const project = repo({ "a.txt": "1\n" });
    project.git("config", "core.splitIndex", "true");
    if (when === "is split") project.git("update-index", "--split-index");
    const shared = () => readdirSync(project.path(".git")).filter((name) => name.startsWith("sharedindex"));
    const before = shared();
    for (const hook of ["post-index-change", "reference-transaction"]) addHook(project, hook, "touch heard");
    project.write({ "b.txt": "1\n" });
    expect(filesIn(project, await save(project))).toEqual(["a.txt", "b.txt"]);
    expect([shared(), project.has("heard")]).toEqual([before, false]);
  },
);

test("the environment of an editor, a CI job or a git hook does not get in the way", async () => {
  const project = repo({ "a.txt": "1\n" });
  project.write({ "b.txt": "1\n" });
  const before = userState(project);
  const warn = vi.spyOn(process, "emitWarning");
  const env = {
    EDITOR: "vim",
    PAGER: "less",
    PREFIX: "/usr",
    SSH_ASKPASS: "ask",
    GIT_SSH_COMMAND: "ssh -v",
    GIT_EDITOR: "true",
    GIT_DIR: tempDir(),
    GIT_INDEX_FILE: project.path(".git/index"),
    GIT_LITERAL_PATHSPECS: "1",
    GIT_CONFIG_COUNT: "2",
    GIT_CONFIG_KEY_0: "credential.helper",
    GIT_CONFIG_VALUE_0: "cache",
    GIT_CONFIG_KEY_1: "safe.directory",
    GIT_CONFIG_VALUE_1: project.root,
    GIT_CONFIG_PARAMETERS: "'a.b'='c'",
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const start = await save(project);
  vi.unstubAllEnvs();
  expect(filesIn(project, start)).toEqual(["a.txt", "b.txt"]);
  expect(userState(project)).toEqual(before);
  expect(warn).not.toHaveBeenCalled();
});
