import { spawn } from "node:child_process";
import { chmodSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import type * as Library from "../../src";
import { installed } from "../cli/support";
import { atTestEnd } from "../support/cleanup";
import { mayRunInProcess, ralphInProcess } from "../support/in-process";
import { folder, type Project, tempHome, until } from "../support/project";
import { APPROVE_AS_CLAUDE } from "../support/reviewer";

/** The built ralph under test. Set TEST_RALPH_DIR to try these tests on another build, such as a release. */
export const ralphDir = process.env.TEST_RALPH_DIR ?? installed();
export const library = (): typeof Library => createRequire(__filename)(join(ralphDir, "dist/index.js"));

export const PROMISE = "<promise>DONE</promise>";
export const CHECK = "sh check.sh";
export const CRASH_MESSAGE = "the agent fell over";

/** A project whose check passes once answer.txt holds 42. */
export const ANSWER_FILES = {
  "answer.txt": "0\n",
  "check.sh": 'a=$(cat answer.txt)\n[ "$a" = 42 ] || { echo "answer.txt:1: error: expected 42, got $a"; exit 1; }\n',
};

export interface ScriptedTurn {
  /** A shell line, run in the agent's folder. */
  shell?: string;
  say?: string;
  /** After the shell line, the turn lasts until `release`. */
  waits?: boolean;
  fault?: "crash" | "rate_limit";
}

export const answers = (value: number | string, more: ScriptedTurn = {}): ScriptedTurn => ({
  shell: `echo '${value}' > answer.txt`,
  say: "Tried an answer.",
  ...more,
});
export const solves = (more: ScriptedTurn = {}) => answers(42, { say: `Solved. ${PROMISE}`, ...more });

export type Stage = ReturnType<typeof stageFor>;

/**
 * A project and an agent that plays these turns, the last again and again. The agent is on the PATH twice: as `claude`,
 * which prints Claude Code's stream records, and as `scripted-agent`, which prints only its final message.
 */
export function stageFor(project: Project, script: ScriptedTurn[], { home = tempHome(), inProcess = false } = {}) {
  const agent = folder({
    count: "0",
    claude: agentProgram(script, "read -r prompt", streamRecords),
    "scripted-agent": agentProgram(script, "cat > /dev/null", ({ say = "" }) => print(say)),
  });
  for (const name of ["claude", "scripted-agent"]) chmodSync(agent.path(name), 0o755);
  const env = { PATH: `${agent.root}${delimiter}${process.env.PATH}`, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };

  function start(program: string, args: string[], { cwd = project.root, input = "", moreEnv = {} } = {}) {
    const child = spawn(program, args, { cwd, env: { ...env, ...moreEnv } });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    // A program may exit without reading its input.
    child.stdin.on("error", () => {}).end(input);
    const ended = new Promise<typeof output & { exitCode: number | null }>((resolve, reject) =>
      child.once("error", reject).once("close", (exitCode) => resolve({ ...output, exitCode })),
    );
    atTestEnd(async () => {
      for (const turn of script.keys()) release(turn + 1);
      child.kill();
      await ended;
    });
    return { child, output, ended };
  }
  const release = (turn: number) => agent.write({ [`released-${turn}`]: "" });
  const startRalph = (args: string[], cwd = project.root) =>
    start(process.execPath, [join(ralphDir, "dist/cli.js"), ...args], { cwd });
  const place = { cwd: project.root, env };
  const ralph = (...args: string[]) =>
    inProcess && mayRunInProcess() ? ralphInProcess(args, place) : startRalph(args).ended;
  const turns = () => Number(agent.read("count"));

  return {
    project,
    script,
    env,
    start,
    startRalph,
    ralph,
    inProcess,
    turns,
    waiting: (turn: number) => until(() => agent.has(`waiting-${turn}`), `turn ${turn}`, 60_000),
    release,
    /** Plays the next turn, for a driver that starts no agent by itself. */
    async playTurn() {
      const { stdout } = await start("sh", [agent.path("scripted-agent")]).ended;
      return { finalMessage: stdout.trim(), fault: script[Math.min(turns(), script.length) - 1]?.fault };
    },
  };
}

function agentProgram(script: ScriptedTurn[], readPrompt: string, reply: (turn: ScriptedTurn) => string) {
  const wait = ': > "$A/waiting-$N"; while [ -d "$A" ] && [ ! -e "$A/released-$N" ]; do sleep 0.05; done';
  const cases = script.flatMap((turn, index) => [
    `${index === script.length - 1 ? "*" : index + 1})`,
    turn.shell ?? "",
    turn.waits ? wait : "",
    turn.fault === "crash" ? `echo '${CRASH_MESSAGE}' >&2; exit 1` : reply(turn),
    ";;",
  ]);
  const count = 'A=$(dirname "$0"); N=$(($(cat "$A/count") + 1)); echo $N > "$A/count"';
  return ["#!/bin/sh", APPROVE_AS_CLAUDE, count, readPrompt, "case $N in", ...cases, "esac", ""].join("\n");
}

const print = (text: string) => `printf '%s\\n' '${text.replaceAll("'", `'\\''`)}'`;

/** The fields that ralph reads, in the shapes of tests/fixtures/streams/claude. */
function streamRecords({ say = "", fault }: ScriptedTurn) {
  const records = (...list: object[]) => list.map((record) => print(JSON.stringify(record))).join("\n");
  if (fault === "rate_limit") {
    const limit = '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}\\n';
    const result = { type: "result", is_error: true, api_error_status: 429, result: "API Error: rate limited" };
    return `printf '${limit}' $(($(date +%s) + 1))\n${records(result)}`;
  }
  const usage = { input_tokens: 1000, output_tokens: 100 };
  const content = [
    { type: "tool_use", id: "tool", name: "Bash", input: { command: "true" } },
    { type: "text", text: say },
  ];
  return records(
    { type: "system", subtype: "init" },
    { type: "assistant", message: { id: "message", role: "assistant", content, usage } },
    { type: "result", subtype: "success", is_error: false, result: say, usage, total_cost_usd: 0.01 },
  );
}
