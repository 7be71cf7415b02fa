import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { loadPlan } from "../../src/plans/load";
import { RalphError } from "../../src/types/ralph-error";
import { prdText } from "../support/plans";
import { folder } from "../support/project";

const project = folder();
function load(text: string) {
  project.write({ "prd.json": text });
  return loadPlan(project.root, "prd.json");
}

describe("prd.json", () => {
  it("goes by priority, and counts only true as passed", () => {
    const plan = load(prdText({ priority: 10 }, { priority: "2", passes: "true" }, { priority: 1, passes: true }));
    expect(plan.tasks.map(({ id, state }) => `${id} ${state}`)).toEqual(["US-003 done", "US-002 open", "US-001 open"]);
    expect(plan.warnings).toEqual([expect.stringContaining("US-002")]);
  });

  it("puts one story and its criteria in the prompt, in any known spelling", () => {
    const stories = [{ id: 7, title: "Basket", acceptance: ["Adds up"], files: [] }, { title: "Till" }];
    const plan = load(`\ufeff${JSON.stringify({ projectName: "Shop", stories })}`);
    const { prompt } = plan.promptFor(plan.tasks[0] ?? expect.unreachable(), plan.root);
    expect(prompt).toMatch(/Task 7.*Basket.*- Adds up.*Shop/s);
    expect(prompt).not.toContain("Till");
  });

  it("takes a story's steps for its criteria, when they are text", () => {
    const plan = load(prdText({ steps: ["Adds up"] }, { steps: [{ order: 1 }] }));
    expect(plan.promptFor(plan.tasks[0] ?? expect.unreachable(), plan.root).prompt).toContain("- Adds up");
  });

  it.each([
    ["{", /not valid JSON/],
    ["[]", /has no tasks/],
    ['{"tasks":[]}', /has no tasks/],
    [prdText(), /has no tasks/],
    [prdText({ id: "A" }, { id: "A" }), /have the id A/],
    [prdText({ dependsOn: ["US-002"] }, { dependsOn: ["US-001"] }), /cycle: US-001 → US-002 → US-001/],
    ['{"id":"a","title":"A"}\n{"id":', /not valid JSON on line 2/],
    ['{"version":"2.0.0","tasks":[{"label":"build","command":"make"}]}', /no title/],
    [prdText({ title: "" }), /no title/],
  ])("refuses a broken file by name (%#)", (text, fault) => expect(() => load(text)).toThrow(fault));

  it("reads any story or refuses it with advice", () => {
    const key = fc.constantFrom(
      "id",
      "title",
      "priority",
      "passes",
      "notes",
      "acceptanceCriteria",
      "status",
      "deps",
      "tasks",
    );
    fc.assert(
      fc.property(fc.dictionary(key, fc.jsonValue()), (story) => {
        let count = 0;
        try {
          count = load(prdText(story)).tasks.length;
        } catch (error) {
          return error instanceof RalphError;
        }
        return count === 1;
      }),
    );
  });
});
