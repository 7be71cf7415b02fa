import { describe, expect, it } from "vitest";
import { DONE, planner } from "../plans/driver";
import { gsdFiles, prdText } from "../support/plans";
import { repo } from "../support/project";

describe("a plan leaves one commit for each task", () => {
  it.each([[["--worktree"]], [["--parallel", "4"]]])("under GSD, with %j", async (flags: string[]) => {
    const ids = ["01-01", "01-02", "01-03", "01-04"];
    const p = planner(repo(gsdFiles(Object.fromEntries(ids.map((id) => [id, {}])))));

    expect((await p.plan(...flags)).exitCode).toBe(0);
    if (flags.includes("--worktree")) expect((await p.ralph("merge")).exitCode).toBe(0);

    expect(p.subjects().sort()).toEqual(ids.map((id) => `feat(${id}): Build part ${id}`));
    expect(
      p
        .state("gsd")
        .tasks.map(({ commit }: { commit: string }) => commit)
        .sort(),
    ).toEqual(p.project.git("rev-list", "-4", "HEAD").split("\n").sort());
    expect(p.project.git("status", "--short")).toBe("");
  });

  it("though the agent commits too, with a subject that is cut between words and a body that tells of every attempt", async () => {
    const title = "Let a signed-in customer save the contents of the cart for later and restore them on any device";
    const commit = (file: string) => `seq 9 > ${file}; git add ${file}; git commit -qm step`;
    const p = planner(repo({ "prd.json": prdText({ title }, {}) }), {
      "US-001": `if [ $N = 1 ]; then ${commit("cart.js")}; echo "Carts are saved."; else touch typo; echo "Mended a typo."; ${DONE}; fi`,
      "US-002": `${commit("a.js")}; ${commit("b.js")}; ${DONE}`,
    });

    await p.plan("prd.json");

    expect(p.subjects()).toEqual([
      "feat(US-001): Let a signed-in customer save the contents of the cart",
      "feat(US-002): Story 2",
    ]);
    const body = p.project.git("log", "-1", "--format=%b", "HEAD^");
    expect(body).toMatch(
      /any device\n\nCarts are saved\.\n\nMended a typo\.\n\nChanges cart\.js, typo\.\n\nRalph-Task: /,
    );
    expect((await p.ralph("diff", "--stat")).stdout).toContain("4 files changed");
    expect(p.project.git("status", "--short")).toBe("");
  });
});
