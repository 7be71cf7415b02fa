import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { DONE, scripted, userAt } from "../cli/support";
import { agentEnv, gate, inBackground, type Reply, scriptedModel } from "../e2e/support";
import { repo } from "../support/project";

const ITERATIONS = 200;
const onLinux = process.platform === "linux";

type Step = "work" | "crash" | "limit" | "hang" | "done";

/** What each agent of the night does. A crash or a limit comes before an iteration, and a hang is one. */
function night(seed: number): Step[] {
  const rolls = fc.sample(fc.noBias(fc.integer({ min: 1, max: 100 })), { seed, numRuns: ITERATIONS - 2 });
  const middle = rolls.flatMap((roll): Step[] => {
    if (roll <= 2) return ["hang"];
    if (roll <= 3) return ["crash", "limit", "crash", "work"];
    if (roll <= 4) return ["limit", "work"];
    return roll <= 14 ? ["crash", "work"] : ["work"];
  });
  return ["work", ...middle, "done"];
}

const STEPS = night(16);
const count = (wanted: Step) => STEPS.filter((step) => step === wanted).length;
const LIMITS = ["--max-iterations", String(ITERATIONS), "--check", "test -s log.txt"];

/** The processes that have this HOME: all that the run has started, wherever they have gone since. */
function processesOf(home: string): string[] {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`);
      return isOurs ? [readFileSync(`/proc/${pid}/cmdline`, "utf8")] : [];
    } catch {
      return [];
    }
  });
}

function expectDone(user: ReturnType<typeof userAt>) {
  const outcomes = user.events("turn_ended").map(({ outcome }) => outcome);
  const seen = (wanted: string) => outcomes.filter((outcome) => outcome === wanted).length;
  expect(user.state()).toMatchObject({ iteration: ITERATIONS, end: { reason: "complete" } });
  expect([seen("crashed"), seen("limited"), seen("timed_out")]).toEqual([
    count("crash"),
    count("limit"),
    count("hang"),
  ]);
  expect(Math.min(count("crash"), count("limit"), count("hang"))).toBeGreaterThan(0);
  expect(user.project.read("log.txt").split("\n")).toHaveLength(STEPS.length - count("limit"));
  expect([processesOf(user.env.HOME), user.registryFiles()]).toEqual([[], []]);
}

const WORK = "echo line >> log.txt";

it.runIf(onLinux)("200 iterations with crashes, 429s and time-outs end as done, with no process left", async () => {
  const shell: Record<Step, string> = {
    work: WORK,
    crash: `${WORK}; sleep 600 & kill -9 $$`,
    limit: "echo '429 Too Many Requests: try again in 1s' >&2; exit 1",
    hang: `${WORK}; sleep 600 & sleep 600`,
    done: DONE,
  };
  const user = scripted(STEPS.map((step) => shell[step]));

  expect((await user.run(...LIMITS, "--iteration-timeout", "3s")).exitCode).toBe(0);

  expectDone(user);
});

// Over ten minutes, so it runs only when asked for.
it.runIf(onLinux && process.env.SOAK_CLAUDE)(
  "and so they do with the real Claude Code",
  { timeout: 3_600_000 },
  async () => {
    let turn = -1;
    const model = await scriptedModel(({ step }): Reply | string => {
      if (step === 0) turn++;
      const now = STEPS[turn];
      if (now === "limit") return { error: { status: 429 } };
      if (now === "done") return "<promise>DONE</promise>";
      if (step === 0) return { shell: WORK };
      if (now === "work") return "Added a line.";
      if (step === 1) return inBackground("sleep 600");
      if (now === "crash" && turn % 2 === 0) return { error: { status: 400 } };
      if (now === "crash") process.kill(user.events("turn_started").at(-1).pid, "SIGKILL");
      return { wait: gate().opened };
    });
    const user = userAt({ project: repo({ "README.md": "A project.\n" }), env: agentEnv({ model }) });

    const args = [...LIMITS, "--iteration-timeout", "40s", "--", "--allowedTools", "Bash"];
    expect((await user.ralph("run", "Do the job", "--name", "job", ...args)).exitCode).toBe(0);

    expectDone(user);
  },
);
