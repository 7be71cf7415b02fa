import { describe, expect, it } from "vitest";
import { DONE, scripted } from "../cli/support";
import { conversation, PROMISE } from "../faults/support";
import { addHook, onWindows } from "../git/support";
import { BLOCKED, planner } from "../plans/driver";
import { checklistText } from "../support/plans";
import { isRunning, type Project, projectAt, repo, tempDir, until } from "../support/project";

const withPlan = (files = {}) => repo({ "TODO.md": checklistText("one", "two"), ...files });
const filesOn = (project: Project, branch: string) => project.git("ls-tree", "-r", "--name-only", branch).split("\n");

describe("ralph knows where it left HEAD", () => {
  it("the user switches branch during a plan: nothing is committed there, and a resume goes on after a switch back", async () => {
    const project = withPlan();
    project.git("switch", "-qc", "other");
    project.write({ "other.txt": "" });
    project.commitAll();
    project.git("switch", "-q", "main");
    const user = planner(project, { one: `if [ $N = 1 ]; then echo half > half.txt; hold; fi; finish` });
    const run = user.begin("TODO.md", "--on-failure", "skip");
    await user.holding("one");
    project.git("switch", "-q", "other");
    user.signal("released-one");

    expect(await run.ended).toMatchObject({ exitCode: 3, stdout: expect.stringContaining("git switch main") });
    expect(user.state("todo").end.reason).toBe("head_moved");
    expect(project.git("log", "--format=%s", "other", "main")).toBe("work\nfirst");
    expect((await user.ralph("resume")).stderr).toContain("git switch main");
    project.git("switch", "-q", "main");
    expect((await user.ralph("resume")).exitCode).toBe(0);
    expect(filesOn(project, "main")).toEqual(["TODO.md", "half.txt", "one.txt", "two.txt"]);
    expect(project.git("status", "--porcelain")).toBe("");
  });

  it("the user is in a rebase: the loop ends, and Claude is not told to abort it", async () => {
    const project = repo({ "a.txt": "base" });
    project.git("branch", "other");
    for (const branch of ["other", "main"]) {
      project.git("switch", "-q", branch);
      project.write({ "a.txt": branch });
      project.commitAll();
    }
    const claude = conversation(project);
    await claude.start("--commit --no-review");
    expect(() => project.git("rebase", "other")).toThrow();
    project.write({ "work.txt": "work" });

    expect(await claude.stop(PROMISE)).toEqual({
      feedback: null,
      told: expect.stringContaining("rebase is in progress"),
    });
    project.git("rebase", "--abort");
    await claude.command("ralph-resume");
    await claude.stop(PROMISE);
    expect(project.git("show", "--format=", "--name-only")).toBe("work.txt");
  });

  it("the agent runs git checkout -b in a worktree of ours: the work is on our branch all the same", async () => {
    const s = scripted([
      `git checkout -qb feature; echo a > a.txt; git add a.txt; git commit -qm a; echo b > b.txt; ${DONE}`,
    ]);
    expect((await s.run("--worktree")).exitCode).toBe(0);
    expect(filesOn(s.project, "ralph/job")).toEqual(["README.md", "a.txt", "b.txt"]);
  });

  it("a skip leaves a commit that the user pulled, and names each file that it takes out", async () => {
    const project = withPlan();
    const clone = projectAt(tempDir("clone"));
    clone.git("clone", "-q", "-c", "user.name=Other", "-c", "user.email=other@example.invalid", project.root, ".");
    clone.write({ "theirs.txt": "" });
    clone.commitAll("From a colleague");
    const one = `echo a > a.txt; git add a.txt; git commit -qm mine; echo b > b.txt; hold; git add b.txt; ${BLOCKED}`;
    const user = planner(project, { one });
    const run = user.begin("TODO.md", "--on-failure", "skip");
    await user.holding("one");
    project.git("pull", "-q", "--no-rebase", "--no-edit", clone.root, "main");
    user.signal("released-one");

    expect((await run.ended).stdout).toContain("Taken out of the files: a.txt, b.txt.");
    expect(filesOn(project, "main")).toEqual(["TODO.md", "theirs.txt", "two.txt"]);
    expect(project.git("status", "--porcelain")).toBe("");
  });
});

describe.skipIf(onWindows)("kill -9", () => {
  it("during a pre-commit hook leaves no index behind HEAD, and the task is committed once", async () => {
    const project = withPlan();
    addHook(project, "pre-commit", ": > .git/in-hook; until [ -e .git/go ]; do sleep 0.05; done");
    const user = planner(project);
    const run = user.begin("TODO.md");
    await until(() => project.has(".git/in-hook"), "the hook");
    run.child.kill("SIGKILL");
    await run.ended;
    project.write({ ".git/go": "" });
    await until(() => user.subjects().length === 1, "the commit");

    expect(project.git("status", "--porcelain")).toBe("");
    expect((await user.ralph("resume")).exitCode).toBe(0);
    expect([user.order(), user.subjects().length]).toEqual([["one", "two"], 2]);
  });

  it("and then a rollback, ends the agent that is left over", async () => {
    const s = scripted(["trap '' TERM; echo a > a.txt; hold; echo late > late.txt"]);
    const run = s.begin();
    await s.holding(1);
    await until(() => s.registry()[0]?.agents.length, "the agent's entry");
    run.child.kill("SIGKILL");
    await run.ended;
    expect((await s.ralph("rollback", "job", "0")).exitCode).toBe(0);
    expect(isRunning(s.agentPid(1))).toBe(false);
    expect(s.project.git("status", "--porcelain")).toBe("");
  });
});
