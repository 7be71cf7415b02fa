import { describe, expect, test } from "vitest";
import { addHook } from "../git/support";
import { PROMISE, playLoop } from "../support/engine";
import { repo } from "../support/project";

describe("the commit is the tree that passed", () => {
  test("a tracked file that a check rewrites is in the iteration's one commit, and its report is not", async () => {
    const project = repo({ src: "old", gen: "old" });
    const play = await playLoop(project, { commit: true, checks: ["cp src gen; date > junit.xml"] });
    const settled = await play.turn({ src: "new" }, PROMISE);
    expect(settled).toMatchObject({ kind: "ended", record: { branchCommit: project.git("rev-parse", "HEAD") } });
    expect(project.git("show", "--format=", "--name-only")).toBe("gen\nsrc");
    expect(project.git("rev-list", "--count", "HEAD")).toBe("2");
    expect(project.git("status", "--porcelain")).toBe("?? junit.xml");
  });

  test("an earlier turn's file that a formatter rewrites is still the agent's work", async () => {
    const project = repo();
    const play = await playLoop(project, { checkOn: "promise", checks: ["[ ! -f a.txt ] || echo tidy > a.txt"] });
    await play.turn({ "a.txt": "messy" });
    expect((await play.turn({}, PROMISE)).state).toMatchObject({ end: { reason: "complete" }, proof: { flags: [] } });
  });

  test("a commit that has been pushed meanwhile is not replaced", async () => {
    const project = repo({ src: "old", gen: "old" });
    const checks = ["cp src gen; git update-ref refs/remotes/origin/main HEAD"];
    await (await playLoop(project, { commit: true, checks })).turn({ src: "new" }, PROMISE);
    expect(project.git("rev-parse", "HEAD^")).toBe(project.git("rev-parse", "origin/main"));
    expect(project.git("show", "HEAD:gen")).toBe("new");
  });

  test("a file that a check made is committed once the agent edits it, but not a report that both write", async () => {
    const project = repo();
    const checks = ["[ -f list.txt ] || echo made > list.txt; echo ok > junit.xml"];
    const play = await playLoop(project, { commit: true, checks });
    await play.turn({ "list.txt": "edited", "junit.xml": "the agent's run" }, PROMISE);
    expect(project.git("show", "HEAD:list.txt")).toBe("edited");
    expect(project.git("status", "--porcelain")).toBe("?? junit.xml");
  });

  test("what a commit hook makes of the passed files must pass too", async () => {
    const project = repo({ src: "old", gen: "old" });
    addHook(project, "pre-commit", "if grep -q new gen; then echo broken > src; git add src; fi");
    const play = await playLoop(project, { commit: true, checks: ["! grep -q broken src && cp src gen"] });
    const { kind, state } = await play.turn({ src: "new" }, PROMISE);
    expect(kind).toBe("continue");
    expect(JSON.stringify(state.errors)).toContain("A commit hook changed the files");
  });

  test("git gc --prune=now does not wedge a loop whose check writes junit.xml", async () => {
    const project = repo();
    const play = await playLoop(project, { commit: true, checks: ["cat *.txt > junit.xml; grep -q 3 junit.xml"] });
    for (const turn of [1, 2, 3]) {
      project.git("reflog", "expire", "--expire=now", "--all");
      project.git("gc", "-q", "--prune=now");
      const ids = JSON.stringify(play.loop.state()).match(/\b[0-9a-f]{40}\b/g) ?? [];
      for (const id of new Set(ids)) project.git("cat-file", "-e", id);
      await play.turn({ "a.txt": String(turn) }, PROMISE);
    }
    expect(play.loop.state()).toMatchObject({ iteration: 3, end: { reason: "complete" } });
  });
});
