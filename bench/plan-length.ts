import { spawnSync } from "node:child_process";
import { checkoutDir } from "../tests/e2e/support/locations";
import { checklistText } from "../tests/support/plans";
import { repo } from "../tests/support/project";
import { type Row, ratioRow } from "./measure";

const AGENT = "cat >/dev/null; echo $$ >> work.txt; echo '<promise>DONE</promise>'";

/** A plan's time should grow in step with the tasks that run, and hardly at all with those that wait. */
export function benchPlanLength(): Row[] {
  return [
    ratioRow("The first ten tasks of 5,000, against those of 50", {
      ms: timePlan(5000, 10),
      baseMs: timePlan(50, 10),
      atMost: 2,
    }),
    ratioRow("500 tasks, against 50", { ms: timePlan(500, 500), baseMs: timePlan(50, 50), atMost: 12 }),
  ];
}

function timePlan(length: number, tasks: number): number {
  const project = repo({ "TODO.md": checklistText(...Array.from({ length }, (_, index) => `Build part ${index}`)) });
  const args = [
    `${checkoutDir()}/dist/cli.js`,
    "plan",
    "TODO.md",
    "--agent-command",
    AGENT,
    "--max-iterations",
    `${tasks}`,
  ];
  const started = performance.now();
  const { stderr } = spawnSync(process.execPath, args, { cwd: project.root, stdio: ["ignore", "ignore", "pipe"] });
  const ms = performance.now() - started;
  const commits = Number(project.git("rev-list", "--count", "HEAD")) - 1;
  if (commits !== tasks) throw new Error(`${commits} of ${tasks} tasks were committed.\n${stderr}`);
  return ms;
}
