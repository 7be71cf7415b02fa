import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { checkoutDir } from "../tests/e2e/support/locations";
import { folder, type Project } from "../tests/support/project";
import { formatMs, interleave, MB, median, type Row, timed } from "./measure";
import { projectOf } from "./project";

const ITERATIONS = 1000;
/** By then the code is compiled, and the lists that the state keeps are full. */
const SETTLED_AT = 250;
const EXIT_UNFINISHED = 3;
const AGENT = "cat >/dev/null; for file in a b c; do echo $$ >$file.txt; done; echo 'There is more to do.'";

/** What is left after a full garbage collection is what the runner holds on to. */
const MEMORY_PROBE = `
process.on("SIGUSR2", () => {
  gc();
  require("node:fs").appendFileSync(__dirname + "/samples", JSON.stringify(process.memoryUsage()) + "\\n");
});`;

export async function benchRunner(): Promise<Row[]> {
  const project = projectOf(1000);
  const probe = folder({ "probe.cjs": MEMORY_PROBE });
  const [agentMs] = interleave([() => timed("/bin/sh", ["-c", AGENT], { cwd: project.root, input: "task" }).ms]);
  const countedAt = await runLoop(project, probe.path("probe.cjs"));

  const gaps = countedAt.slice(1).map((at, index) => at - countedAt[index]);
  const [firstMs, lastMs] = [gaps.slice(0, 100), gaps.slice(-100)].map((some) => formatMs(median(some) - agentMs));
  const samples = probe.read("samples").trim().split("\n");
  const [early, late]: NodeJS.MemoryUsage[] = samples.map((line) => JSON.parse(line));
  const both = (key: "heapUsed" | "rss"): string => [early, late].map((use) => (use[key] / MB).toFixed(1)).join(", ");
  return [
    { label: "Runner's own time per iteration, first and last 100 of 1,000", result: `${firstMs}, ${lastMs}` },
    {
      label: `Runner's memory at iterations ${SETTLED_AT} and 1,000`,
      result: `heap ${both("heapUsed")} MB; resident ${both("rss")} MB`,
      target: { text: "heap +1 MB", isMet: late.heapUsed - early.heapUsed <= MB },
    },
  ];
}

/** Gives the time at which each iteration was counted. A few more are run, so that the last sample finds it alive. */
async function runLoop(project: Project, probePath: string): Promise<number[]> {
  const node = ["--expose-gc", "--require", probePath, join(checkoutDir(), "dist/cli.js")];
  const run = ["run", "Finish the parser", "--json", "--agent-command", AGENT, `--max-iterations=${ITERATIONS + 5}`];
  const runner = spawn("node", [...node, ...run], { cwd: project.root, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(runner, "close");
  const countedAt: number[] = [];
  for await (const line of createInterface(runner.stdout)) {
    const { type, iteration, record } = JSON.parse(line);
    if (type !== "iteration" || iteration > ITERATIONS) continue;
    if (record.diff?.filesChanged === 3) countedAt.push(performance.now());
    if (iteration === SETTLED_AT || iteration === ITERATIONS) runner.kill("SIGUSR2");
  }
  assert.equal((await closed)[0], EXIT_UNFINISHED);
  assert.equal(countedAt.length, ITERATIONS);
  return countedAt;
}
