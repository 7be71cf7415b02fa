import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { loadPlan } from "../../src/plans/load";
import type { Task } from "../../src/plans/plan";
import { schedule } from "../../src/plans/schedule";
import { checklistText, gsdFiles, planPath, type SamplePlan, stateText } from "../support/plans";
import { folder } from "../support/project";

const gsd = (plans: Record<string, SamplePlan>, more = {}) => loadPlan(folder({ ...gsdFiles(plans), ...more }).root);
function next(plan: { tasks: Task[] }, options: Parameters<typeof schedule>[2] = {}) {
  const step = schedule(plan, { tasks: [] }, options).next;
  if (step.kind === "finished") return ["finished", ...step.unfinished.map(({ task, state }) => `${task.id} ${state}`)];
  return step.kind === "start" ? step.tasks.map(({ id }) => id) : [step.kind];
}

describe("scheduling", () => {
  it("runs together only plans of one phase that share no file and wait on nothing", () => {
    const plan = gsd({
      "01-01": { files: ["src/a/", ".planning/STATE.md"] },
      "01-02": { files: ["./src/A/x.ts"] },
      "01-03": { files: ["src/ab.ts", ".planning/STATE.md"] },
      "01-04": { files: ["src/*.ts"] },
      "01-05": { dependsOn: ["01-01"] },
      "02-01": {},
    });
    expect(next(plan, { parallel: 8 })).toEqual(["01-01", "01-03"]);
    expect(next(plan, { parallel: 2, running: ["01-01"] })).toEqual(["01-03"]);
    expect(next(plan, { parallel: 8, running: ["01-01", "01-03"] })).toEqual(["wait"]);
  });

  it("keeps to waves, or else to the order, where no dependencies are stated", () => {
    const bare = (...texts: string[]) =>
      gsd({ "01-01": {} }, Object.fromEntries(texts.map((text, n) => [planPath(`01-0${n + 1}`), text])));
    expect(next(bare(...[1, 2, 1].map((wave) => `---\nwave: ${wave}\n---`)), { parallel: 4 })).toEqual([
      "01-01",
      "01-03",
    ]);
    expect(next(bare("a", "b"), { parallel: 4 })).toEqual(["01-01"]);
    const list = loadPlan(folder({ "p.md": checklistText("one", "two") }).root, "p.md");
    expect(next(list, { parallel: 4 })).toEqual([list.tasks[0]?.id]);
    expect(next(list, { only: "TWO" })).toEqual([list.tasks[1]?.id]);
  });

  it("holds back what depends on a skipped task, directly or not", () => {
    const plan = gsd({ "01-01": {}, "01-02": { dependsOn: ["01"] }, "02-01": { dependsOn: ["01-02"] } });
    expect(next(plan, { skipped: ["01-01"] })).toEqual(["finished", "01-01 skipped", "01-02 held", "02-01 held"]);
  });

  it("stops at a plan that needs a person, once running ones have ended", () => {
    const plan = gsd({ "01-01": {}, "01-02": { matter: "autonomous: false" }, "01-03": {} });
    expect(next(plan, { parallel: 4 })).toEqual(["01-01"]);
    expect(next(plan, { parallel: 4, running: ["01-01"] })).toEqual(["wait"]);
    expect(next(plan, { startFrom: "01-02" })).toEqual(["needs_person"]);
  });

  it("lets --start-from and --only override the position, and refuses an unknown id", () => {
    const plan = gsd(
      { "01-01": {}, "02-01": {}, "03-01": {}, "03-02": { dependsOn: ["01"] } },
      { ".planning/STATE.md": stateText("3") },
    );
    expect(next(plan)).toEqual(["03-01"]);
    expect(next(plan, { startFrom: "01-01", skipped: ["01-01"] })).toEqual(["02-01"]);
    expect(next(plan, { startFrom: "03-02" })).toEqual(["03-02"]);
    expect(next(plan, { only: "02-01" })).toEqual(["02-01"]);
    expect(() => next(plan, { only: "09-09" })).toThrow(/no task "09-09".*01-01/);
    expect(() => next(plan, { only: "03" })).toThrow(/More than one/);
  });

  it("ends every run, with each task started once and never too early", () => {
    const sample = gsd({ "01-01": {} }).tasks[0] as Task & { gsd: object };
    const spec = fc.record({
      needs: fc.array(fc.nat(), { maxLength: 2 }),
      file: fc.nat(5),
      fails: fc.nat(4),
      pick: fc.nat(),
    });
    fc.assert(
      fc.property(fc.array(spec, { maxLength: 12 }), fc.integer({ min: 1, max: 4 }), (specs, parallel) => {
        const tasks: Task[] = specs.map(({ needs, file }, n) => ({
          ...sample,
          id: `${n}`,
          key: `${n}`,
          filesModified: [`f${file}`],
          dependsOn: n ? needs.map((need) => `${need % n}`) : [],
          group: `${Math.floor(n / 5)}`,
          gsd: { ...sample.gsd, phase: `${Math.floor(n / 5)}` },
        }));
        const running: Task[] = [];
        const skipped: string[] = [];
        for (;;) {
          const step = schedule(
            { tasks },
            { tasks: [] },
            { parallel, skipped, running: running.map(({ id }) => id) },
          ).next;
          if (step.kind === "finished") {
            expect(step.unfinished.map(({ task }) => task)).toEqual(tasks.filter(({ state }) => state !== "done"));
            for (const { task, state } of step.unfinished) {
              if (state === "held") expect(task.dependsOn.some((id) => tasks[Number(id)]?.state !== "done")).toBe(true);
            }
            return;
          }
          for (const task of step.kind === "start" ? step.tasks : []) {
            expect(task.state === "open" && !skipped.includes(task.id)).toBe(true);
            for (const id of task.dependsOn) expect(tasks[Number(id)]?.state).toBe("done");
            for (const other of running) {
              expect(other.filesModified).not.toEqual(task.filesModified);
              expect(other.gsd?.phase).toBe(task.gsd?.phase);
            }
            expect(running.push(task)).toBeLessThanOrEqual(parallel);
          }
          const ended =
            running.splice((specs[Number(running[0]?.id)]?.pick ?? 0) % running.length, 1)[0] ?? expect.unreachable();
          if (specs[Number(ended.id)]?.fails === 0) skipped.push(ended.id);
          else ended.state = "done";
        }
      }),
    );
  });
});
