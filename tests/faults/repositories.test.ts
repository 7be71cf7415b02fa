import { expect, test } from "vitest";
import { grow, onWindows, userState } from "../git/support";
import { folder, type Project, projectAt, repo, tempDir } from "../support/project";
import { checkpoints, conversation, PROMISE } from "./support";

const FILES = { "a.txt": "one\n", "app/b.txt": "one\n", "docs/c.txt": "one\n" };

/** Changes a new repository. It may give another folder to be the project. */
type SetUp = (project: Project) => Project | unknown;

const configured =
  (...settings: [string, string][]): SetUp =>
  ({ git }) => {
    for (const setting of settings) git("config", ...setting);
  };

const inConflict =
  (command: string): SetUp =>
  ({ git, write, commitAll }) => {
    git("checkout", "-q", "-b", "side");
    write({ "docs/c.txt": "side\n" });
    commitAll();
    git("checkout", "-q", "main");
    write({ "docs/c.txt": "main\n" });
    commitAll();
    expect(() => git(command, "side")).toThrow();
  };

function addSubmodule({ git, commitAll, path }: Project) {
  git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo(FILES).root, "lib");
  commitAll();
  return projectAt(path("lib"));
}

function withoutCommits() {
  const project = folder(FILES);
  project.git("init", "-q");
  return project;
}

function linkedWorktree({ git }: Project) {
  const path = tempDir("worktree");
  git("worktree", "add", "-q", "-b", "side", path);
  return projectAt(path);
}

function checkedOutWithCrlf({ root }: Project) {
  const clone = folder();
  clone.git("clone", "-q", "-c", "core.autocrlf=true", "-c", "core.safecrlf=true", root, ".");
  return clone;
}

const ODD_NAME = onWindows ? "-ü [x] 'q' $(a).txt" : '-ü [x] "q" $(a)\t*\n.txt';

test.for<[string, SetUp, string?]>([
  ["no commits yet", withoutCommits],
  ["a detached HEAD", ({ git }) => git("checkout", "-q", "--detach")],
  ["a merge in progress", inConflict("merge")],
  ["a rebase in progress", inConflict("rebase")],
  ["a linked worktree", linkedWorktree],
  ["a submodule", (project) => void addSubmodule(project)],
  ["the project in a submodule", addSubmodule],
  ["a nested repository", ({ git }) => git("clone", "-q", repo(FILES).root, "nested")],
  ["the project in a subfolder", ({ path }) => projectAt(path("app")), "b.txt"],
  ["a sparse checkout", ({ git }) => git("sparse-checkout", "set", "app")],
  ["no identity", configured(["user.name", ""], ["user.email", ""], ["user.useConfigOnly", "true"])],
  ["signing required", configured(["commit.gpgSign", "true"], ["gpg.program", "false"])],
  ["autocrlf", checkedOutWithCrlf],
  ["an index.lock", ({ write }) => write({ ".git/index.lock": "" })],
  ["a 1 GB untracked file", (project) => grow(project, "data.bin", 1024)],
  ["an odd file name", ({ write }) => write({ [ODD_NAME]: "one\n" }), ODD_NAME],
  ["colour and an external diff", configured(["color.ui", "always"], ["diff.external", "false"])],
])("with %s, a loop shows a diff, ends and rolls back, and git is as it was", async ([, setUp, file = "a.txt"]) => {
  const top = repo(FILES);
  const made = setUp(top);
  const project = typeof made === "object" ? (made as Project) : top;
  const [before, original] = [userState(project), project.read(file)];
  const claude = conversation(project);

  await claude.start();
  project.write({ [file]: "two\n", "new.txt": "new\n" });
  const { feedback } = await claude.stop();
  await claude.stop(PROMISE);
  const { told } = await claude.command("ralph-rollback", "0");

  expect(feedback).toContain("\n-one\n+two\n");
  expect(feedback).toContain("\n+new");
  expect(claude.state().end.reason).toBe("complete");
  expect(told).toContain("2 files changed");
  expect([project.read(file), project.has("new.txt")]).toEqual([original, false]);
  expect(checkpoints(project)).toEqual(["0", "1", "2", "undo-1"]);
  expect(userState(project)).toEqual(before);
});

test("with no repository, turns that use tools are no stall", async () => {
  const claude = conversation(folder());
  await claude.start("--stall 2");

  for (const turn of [1, 2, 3]) {
    claude.project.write({ "work.txt": `turn ${turn}\n` });
    claude.log({ type: "assistant", message: { content: [{ type: "tool_use", name: "Write" }] } });
    await claude.stop();
  }

  expect(claude.state()).toMatchObject({ active: true, iteration: 3 });
  await claude.stop();
  await claude.stop();
  expect(claude.state().end.reason).toBe("stalled");
});
