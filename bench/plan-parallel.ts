import { agentEnv, checkoutDir, type ModelRequest, runProgram, scriptedModel } from "../tests/e2e/support";
import { gsdFiles, summaryPath, summaryText } from "../tests/support/plans";
import { repo } from "../tests/support/project";

const TASK_IDS = ["01-01", "01-02", "01-03", "01-04", "01-05", "01-06", "01-07", "01-08"];
const THINKING_MS = 20_000;

/** Eight independent GSD plans with the real Claude Code, in order and then at `--parallel 4`. Build first. */
export async function benchPlanParallel(): Promise<{ inOrderMs: number; parallelMs: number }> {
  return { inOrderMs: await timePlan(1), parallelMs: await timePlan(4) };
}

async function timePlan(parallel: number): Promise<number> {
  const project = repo(gsdFiles(Object.fromEntries(TASK_IDS.map((id) => [id, { files: [`${id}.txt`] }]))));
  const model = await scriptedModel(doTask);
  try {
    const args = [
      `${checkoutDir()}/dist/cli.js`,
      "plan",
      "--parallel",
      String(parallel),
      "--check",
      "git diff --check",
    ];
    const started = performance.now();
    const run = await runProgram(process.execPath, args, { cwd: project.root, env: agentEnv({ model }) });
    const elapsedMs = Math.round(performance.now() - started);
    const isDone = run.exitCode === 0 && TASK_IDS.every((id) => project.has(`${id}.txt`));
    if (!isDone) throw new Error(`The plan did not finish:\n${run.stdout}${run.stderr}`);
    return elapsedMs;
  } finally {
    await model.close();
  }
}

function doTask({ step, text }: ModelRequest) {
  const id = /Execute GSD plan ([\d-]+)/.exec(text)?.[1] ?? "";
  if (step > 0) return `Built ${id}.\n<promise>DONE</promise>`;
  return { wait: THINKING_MS, write: { [`${id}.txt`]: `${id}\n`, [summaryPath(id)]: summaryText() } };
}
