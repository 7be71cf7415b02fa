import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { shellQuote } from "../../src/text/text";
import { userAt } from "../cli/support";
import { checkout, folder, isRunning, projectAt, repo, until } from "../support/project";
import {
  agentEnv,
  type Env,
  gate,
  hasTmux,
  installedPackage,
  openTerminal,
  runClaude,
  type Script,
  scriptedModel,
} from "./support";

const DONE = "<promise>DONE</promise>";
const COLOUR = "\x1b[3";

let bin = "";
beforeAll(async () => {
  ({ bin } = await installedPackage());
});

async function withModel(script: Script) {
  const model = await scriptedModel(script);
  const project = repo({ "wait.sh": "until [ -e go ]; do sleep 0.1; done\n" });
  const user = userAt({ project, env: agentEnv({ model }), command: [bin] });
  function terminal(command: string[], env: Env = {}) {
    const opened = openTerminal({ command, cwd: project.root, env: { ...user.env, ...env }, columns: 100 });
    onTestFinished(() => opened.close());
    return opened;
  }
  onTestFinished(async () => {
    const pid = project.has(".msw/loops/job/pid") ? Number(project.read(".msw/loops/job/pid")) : 0;
    if (pid > 0 && isRunning(pid)) process.kill(pid);
    await until(() => pid === 0 || !isRunning(pid));
  });
  return { ...user, model, terminal };
}

describe.skipIf(!hasTmux())("in a terminal", { retry: 1 }, () => {
  it("shows the settings, a spinner with the action and a line for each iteration, and Ctrl+C exits 130", async () => {
    const s = await withModel([{ write: { "a.txt": "one\n" } }, "Began.", { shell: "sh wait.sh" }]);
    const terminal = s.terminal([bin, "run", "Go on", "--name", "job", "--", "--allowedTools", "Bash"]);

    const screen = await terminal.waitFor(/^. \[2\/50\] \w+ Bash sh wait\.sh/m);
    expect(screen).toMatch(/Agent: Claude Code.*Limits: up to 50 iterations/s);
    expect(screen).toMatch(/^\[1\/50\] 1 file changed, 0 errors, \w+, 2\.2k tokens, cost \$/m);
    expect(terminal.screen({ colour: true })).toContain(`${COLOUR}2m[1/50]`);
    expect(terminal.hasRung()).toBe(false);
    terminal.keys("C-c");
    await until(terminal.hasRung, "the bell");

    expect(await terminal.exitCode()).toBe(130);
    expect(terminal.screen()).toMatch(/^Cancelled with Ctrl\+C\.$/m);
    expect(terminal.screen()).not.toContain("wait.sh");
  });

  it("uses no colour under NO_COLOR", async () => {
    const s = await withModel([DONE]);
    const terminal = s.terminal([bin, "run", "Go on"], { NO_COLOR: "1" });

    await terminal.waitFor("Total:");

    expect(terminal.screen({ colour: true })).not.toContain("\x1b");
  });

  it("ends in good order when the terminal is closed", async () => {
    const s = await withModel([{ wait: gate().opened }]);
    const terminal = s.terminal([bin, "run", "Go on", "--name", "job"]);
    await s.model.request(0);

    terminal.hangUp();
    await until(() => !isRunning(terminal.pid));

    expect(s.state().end).toMatchObject({ reason: "cancelled", detail: expect.stringContaining("terminal") });
    expect([isRunning(s.events("turn_started")[0].pid), s.registry()]).toEqual([false, []]);
  });

  it("leaves a detached run going when the terminal is closed", async () => {
    const held = gate();
    const s = await withModel([{ text: DONE, wait: held.opened }]);
    const terminal = s.terminal(["sh", "-c", `${shellQuote(bin)} run Go --name job --detach; sleep 600`]);
    await terminal.waitFor("Running in the background");

    terminal.hangUp();
    await until(() => !isRunning(terminal.pid));
    held.open();

    expect((await s.ralph("logs", "-f")).stdout).toContain("Done after 1 iteration");
  });
});

describe("with Claude Code", () => {
  it("leaves a detached run going when the conversation that launched it ends", async () => {
    const held = gate();
    const s = await withModel(({ text, step }) => {
      if (text.includes("# ralph: iteration")) return { text: DONE, wait: held.opened };
      return step === 0 ? { shell: `${shellQuote(bin)} run Go --name job --detach` } : "Launched.";
    });

    const launcher = await runClaude({ project: s.project, model: s.model, prompt: "Launch it", home: s.env.HOME });
    expect(launcher.finalText).toBe("Launched.");
    expect((await s.ralph("list")).stdout).toMatch(/^job +running/m);
    held.open();

    expect((await s.ralph("logs", "-f")).stdout).toContain("Done after 1 iteration");
  });

  it.each([
    ["pause", { active: true, iteration: 1, hold: { kind: "paused" } }],
    ["stop", { active: false, end: { reason: "cancelled" } }],
  ])("`ralph %s` reaches a /ralph-loop from a second terminal", async (command, state) => {
    const held = gate();
    const s = await withModel([{ text: "Not yet.", wait: held.opened }]);
    const loop = runClaude({ project: s.project, model: s.model, prompt: "/ralph-loop Keep going", home: s.env.HOME });
    await s.model.request(0);

    expect((await s.ralph("status")).stdout).toContain("Keep going");
    expect((await s.ralph(command)).exitCode).toBe(0);
    held.open();
    await loop;

    expect(s.model.requests).toHaveLength(1);
    expect(s.project.json(".msw/ralph-state.json")).toMatchObject(state);
  });

  it("finds the agents in `doctor`, and the plugin once it is installed as `doctor` says", async () => {
    const s = await withModel([]);
    const findings = async () => JSON.parse((await s.ralph("doctor", "--json")).stdout);
    const about = (all: { subject: string; status: string; detail: string }[], subject: string) =>
      all.find((finding) => finding.subject === subject);

    const before = await findings();
    for (const subject of ["Node", "git", "Claude Code", "pi", "Codex"]) {
      expect(about(before, subject)).toMatchObject({ status: "ok", detail: expect.stringMatching(/^\d+\.\d+/) });
    }
    // A stand-in for a clone: installing the real one would fetch its dependencies.
    const clone = folder({
      ".claude-plugin/plugin.json": '{ "name": "ralph", "version": "0.0.1" }',
      ".claude-plugin/marketplace.json": projectAt(checkout).read(".claude-plugin/marketplace.json"),
    });
    const shell = userAt({ project: clone, env: s.env, command: ["sh", "-c"] });
    for (const [, command = ""] of about(before, "Plugin")?.detail.matchAll(/`([^`]+)`/g) ?? []) {
      expect((await shell.ralph(command)).exitCode).toBe(0);
    }

    expect(about(await findings(), "Plugin")).toMatchObject({ status: "ok" });
  });
});
