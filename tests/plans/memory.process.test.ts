import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { repo } from "../support/project";
import { BLOCKED, planner } from "./driver";

const plan = () => repo({ "PLAN.md": "- [ ] alpha\n- [ ] beta\n- [ ] gamma\n" });

test("later tasks get lessons, standing notes and the skipped tasks, and a new try hears of the old one", async () => {
  const project = plan();
  const user = planner(project, {
    alpha: "echo 'Lesson: ESLint needs --no-warn-ignored.'; [ $N = 1 ] && hold; finish",
    beta: `if [ $N = 1 ]; then echo half > half.txt; echo 'Tried the old API.'; ${BLOCKED}; else finish; fi`,
  });
  const run = user.begin("PLAN.md", "--on-failure", "skip");
  await user.holding("alpha");
  expect((await user.ralph("steer", "--always", "Add a line to CHANGELOG.md")).stdout).toContain("every later turn");
  user.signal("released-alpha");
  await run.ended;

  expect(user.prompt("alpha", 2).match(/Add a line to CHANGELOG/g)).toHaveLength(1);
  expect(user.prompt("gamma")).toContain("Add a line to CHANGELOG.md");
  expect(user.prompt("gamma").match(/ESLint needs --no-warn-ignored/g)).toHaveLength(1);
  expect(user.prompt("gamma")).toMatch(/## Skipped tasks \(1\)\n.*\n- beta.*No key for the API/);

  const lessons = `.msw/ralph/lessons/${readdirSync(project.path(".msw/ralph/lessons"))[0]}`;
  project.write({ [lessons]: "- Use the new API.\r\n" });
  await user.plan("PLAN.md");
  const again = user.prompt("beta", 2);
  expect(again).toMatch(/Add a line to CHANGELOG[\s\S]*set aside[\s\S]*No key for the API[\s\S]*Tried the old API/);
  expect(project.git(.../To see it: git (.*)/.exec(again)[1].split(" "))).toContain("+half");
  expect(again).toContain("- Use the new API.");
  expect(again).not.toContain("ESLint");
});

test("the oldest lessons make room, and the user's own stay", async () => {
  const project = plan();
  const many = 'for n in $(seq 12); do echo "Lesson: $ID $n $(printf "%0250d" 0)"; done';
  const user = planner(project, {
    "*": `${many}; finish`,
    beta: `echo '- Mine' >> .msw/ralph/lessons/$(ls .msw/ralph/lessons); ${many}; finish`,
  });
  await user.plan("PLAN.md");
  const kept = project.read(`.msw/ralph/lessons/${readdirSync(project.path(".msw/ralph/lessons"))[0]}`);
  expect(kept).toMatch(/- Mine\n[\s\S]*- gamma 12 /);
  expect(kept).not.toContain("alpha");
  expect(kept.length).toBeLessThan(4300);
});
