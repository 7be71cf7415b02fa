import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { checkoutDir } from "../tests/e2e/support/locations";
import { checklistText } from "../tests/support/plans";
import { repo } from "../tests/support/project";
import { type Row, ratioRow } from "./measure";

const AGENT = "cat >/dev/null; echo $$ >> work.txt; echo '<promise>DONE</promise>'";

/** A plan's time should grow in step with the tasks that run, and hardly at all with those that wait. */
export async function benchPlanLength(): Promise<Row[]> {
  return [
    ratioRow("The first ten tasks of 5,000, against those of 50", {
      ...(await sideBySide([5000, 10], [50, 10])),
      atMost: 2,
    }),
    ratioRow("500 tasks, against 50", { ...(await sideBySide([500, 500], [50, 50])), atMost: 12 }),
  ];
}

type Size = [length: number, tasks: number];

/** A machine's speed drifts over minutes, so the short plan runs again and again for as long as the long one does. */
async function sideBySide(long: Size, short: Size): Promise<{ ms: number; baseMs: number }> {
  let isOver = false;
  const repeatShort = async (): Promise<number> => {
    const times = [await timePlan(...short)];
    while (!isOver) {
      const ms = await timePlan(...short);
      // The last one has had the machine to itself for a while.
      if (!isOver) times.push(ms);
    }
    return times.reduce((sum, ms) => sum + ms) / times.length;
  };
  const [ms, baseMs] = await Promise.all([timePlan(...long).finally(() => (isOver = true)), repeatShort()]);
  return { ms, baseMs };
}

async function timePlan(length: number, tasks: number): Promise<number> {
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
  const child = spawn(process.execPath, args, { cwd: project.root, stdio: ["ignore", "ignore", "pipe"] });
  const [stderr] = await Promise.all([text(child.stderr), once(child, "close")]);
  const ms = performance.now() - started;
  const commits = Number(project.git("rev-list", "--count", "HEAD")) - 1;
  if (commits !== tasks) throw new Error(`${commits} of ${tasks} tasks were committed.\n${stderr}`);
  return ms;
}
