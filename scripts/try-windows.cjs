// Tries the built CLI where Windows differs, with a scripted agent. It needs a Windows Node, under Wine or not:
// node.exe scripts/try-windows.cjs [CLI]. Each trial's PATH has no git, sh or PowerShell unless it adds a stand-in.
const { deepEqual, doesNotMatch, equal, match } = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { join, resolve } = require("node:path");
const { test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");

const cli = resolve(process.argv[2] ?? join(__dirname, "..", "dist", "cli.js"));

/** Stands in for Claude Code. It promises in the turn that the prompt names, or else works until it is stopped. */
const AGENT = `
  const fs = require("node:fs");
  const say = (record) => console.log(JSON.stringify(record));
  if (!process.argv.includes("--print")) console.log("2.1.358");
  else process.stdin.once("data", (prompt) => {
    const requirements = [{ text: "The task", met: true, evidence: "It is done." }];
    if (process.argv.includes("--json-schema")) return say({ type: "result", structured_output: { requirements } });
    fs.appendFileSync("turns.txt", "x");
    const last = /last turn: (\\d+)/.exec(prompt);
    if (!last) return;
    const result = fs.statSync("turns.txt").size < last[1] ? "Not yet." : "<promise>DONE</promise>";
    say({ type: "assistant", message: { content: [{ type: "tool_use", id: "1", name: "Write", input: {} }] } });
    say({ type: "result", result });
  });`;

/** Leaves a mark beside itself when it is run. */
const TELLTALE = '@echo %~n0>>"%~dp0ran.txt"\r\n';

function setUp(t) {
  const root = fs.mkdtempSync(join(tmpdir(), "ralph trial "));
  const [project, bin, home] = ["project", "bin", "home"].map((name) => join(root, name));
  for (const dir of [project, bin, home]) fs.mkdirSync(dir);
  // Not a bare `node`: Wine's cmd.exe ignores the variable by which ralph keeps it from looking in the project.
  write(bin, { "agent.js": AGENT, "claude.cmd": `@"${process.execPath}" "%~dp0agent.js" %*\r\n` });
  const { SystemRoot, ComSpec, PATHEXT } = process.env;
  const PATH = [bin, join(SystemRoot, "System32")].join(";");
  const env = { SystemRoot, ComSpec, PATHEXT, PATH, USERPROFILE: home, TEMP: root };

  async function ralph(...args) {
    const child = spawn(process.execPath, [cli, ...args], { cwd: project, env, signal: t.signal });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    child.stdin.end("{}");
    const [exitCode] = await once(child, "close");
    return { exitCode, output };
  }
  const run = (prompt, ...args) => ralph("run", prompt, "--name", "trial", "--completion-promise", "DONE", ...args);
  t.after(() => fs.promises.rm(root, { recursive: true, maxRetries: 10 }));
  return { project, bin, ralph, run };
}

function write(dir, files) {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(dir, name), text);
}

const read = (dir, name) => (fs.existsSync(join(dir, name)) ? fs.readFileSync(join(dir, name), "utf8") : "");

const trial = (name, body) => test(name, { timeout: 600_000 }, (t) => body(setUp(t), t));

trial("a run outlasts a scanner that holds its state for 30 ms, five times a second", async ({ project, run }, t) => {
  let holds = 0;
  const scanner = setInterval(() => {
    fs.open(join(project, ".msw", "loops", "trial", "state.json"), (error, file) => {
      if (!error) setTimeout(() => fs.close(file, () => holds++), 30);
    });
  }, 200);
  t.after(() => clearInterval(scanner));
  const { exitCode, output } = await run("last turn: 40", "--max-iterations", "40");
  t.diagnostic(`${read(project, "turns.txt").length} turns, ${holds} holds`);
  deepEqual([exitCode, read(project, "turns.txt").length, holds > 0], [0, 40, true], output);
});

trial("no program is taken from the project's folder", async ({ project, bin, ralph, run }) => {
  // Node answers --version as git would, and refuses the rest.
  fs.copyFileSync(process.execPath, join(bin, "git.exe"));
  const names = ["claude", "pi", "codex", "git", "sh", "powershell", "taskkill"];
  write(project, { "git.js": "", ...Object.fromEntries(names.map((name) => [`${name}.cmd`, TELLTALE])) });
  const doctor = await ralph("doctor");
  const { exitCode, output } = await run("last turn: 1");
  equal(read(project, "ran.txt"), "");
  match(doctor.output, new RegExp(`git +${process.versions.node}`));
  match(doctor.output, /Claude Code +2\.1\.358/);
  equal(exitCode, 0, output);
  doesNotMatch(output, /--sandbox/);
});

trial("without PowerShell, a run is seen, keeps a second out, and stops", async ({ project, ralph, run }) => {
  const running = run("never ends");
  while (read(project, "turns.txt") === "") await sleep(100);
  const status = await ralph("status");
  const second = await ralph("run", "last turn: 1", "--name", "second", "--completion-promise", "DONE");
  const stop = await ralph("stop");
  match(status.output, /running/i);
  match(second.output, /already|is running/);
  equal(read(project, "turns.txt"), "x");
  equal(stop.exitCode, 0, stop.output);
  match((await running).output, /cancelled/i);
});

trial("without sh, doctor and a loop with a check ask for Git Bash", async ({ project, ralph, run }) => {
  const doctor = await ralph("doctor");
  const { exitCode, output } = await run("last turn: 1", "--check", "exit 0", "--max-iterations", "1");
  match(doctor.output, /Install Git for Windows/);
  match(output, /Install Git for Windows/);
  deepEqual([exitCode === 0, read(project, "turns.txt")], [false, ""]);
});
