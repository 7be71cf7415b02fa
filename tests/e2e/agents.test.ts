import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { AGENTS } from "../../src/agents";
import type { AgentRequest } from "../../src/agents/agent";
import { startTurn } from "../agents/turn";
import { folder, isRunning, type Project, repo, until } from "../support/project";
import { type AgentName, agentEnv, gate, type Script, scriptedModel } from "./support";

type Options = Partial<AgentRequest> & { project?: Project; retries?: number };

async function start(name: AgentName, script: Script, { project = repo(), retries, env, ...request }: Options = {}) {
  const model = await scriptedModel(script);
  const wholeEnv = { ...agentEnv({ model, retries }), ...env };
  return { project, model, ...startTurn(AGENTS[name], { cwd: project.root, env: wholeEnv, ...request }) };
}

async function finish(name: AgentName, script: Script, options?: Options) {
  return (await start(name, script, options)).result;
}

const SERVER = { "server.js": 'require("fs").writeFileSync("pid", String(process.pid)); setTimeout(() => {}, 6e5);' };
const serverPid = (project: Project) => until(() => project.has("pid") && Number(project.read("pid")), "the server");

describe.concurrent.each(["claude", "pi", "codex"] as const)("%s", (name) => {
  it("takes a large prompt, works outside git, and is not misled by a mention of a rate limit", async () => {
    const prompt = `/clear the cache: "é" $(id) \u2028 ${"word ".repeat(40_000)}end`;
    const project = folder({ "check.js": 'console.log("429 rate limit exceeded"); process.exit(1);' });
    const script = [
      { write: { "a.txt": "one\n" } },
      { shell: "node check.js" },
      { text: "A usage limit\u2028test fails.", usage: { cacheRead: 500 } },
    ];
    const turn = await start(name, script, { prompt, project, checks: ["node check.js"] });

    expect(await turn.result).toEqual({
      kind: "finished",
      finalMessage: "A usage limit\u2028test fails.",
      usedTools: true,
      deniedTools: [],
      failedCommands: [{ command: "node check.js", output: expect.stringContaining("429 rate limit exceeded") }],
      usage: {
        inputTokens: 3000,
        outputTokens: 300,
        cacheReadTokens: 500,
        cacheWriteTokens: 0,
        costUsd: AGENTS[name].reportsCost ? expect.any(Number) : null,
      },
    });
    expect(turn.model.prompts()[0]?.includes(prompt)).toBe(true);
    expect(project.read("a.txt")).toBe("one\n");
    expect(turn.events("action").at(-1)).toMatchObject({ text: expect.stringContaining("node check.js") });
  });

  it("goes on through a retry of its own", async () => {
    const turn = await start(name, [{ error: { status: 500 } }, "Done."], { retries: 1 });
    expect(await turn.result).toMatchObject({ kind: "finished", finalMessage: "Done.", usedTools: false });
    expect(turn.events("retry")).toHaveLength(1);
  });

  const noCredit =
    name === "codex"
      ? { status: 429, type: "insufficient_quota" }
      : { status: 400, message: "Your credit balance is too low to access the Anthropic API." };
  it.each([
    ["rate_limit", "limited", { status: 429 }],
    ["overloaded", "limited", { status: 529 }],
    ["signed_out", "unavailable", { status: 401 }],
    ["no_credit", "unavailable", noCredit],
    ["context_full", "unavailable", { status: 400, message: "prompt is too long: 250000 tokens > 200000 maximum" }],
  ])("reports %s", async (cause, kind, error) => {
    expect(await finish(name, () => ({ error }))).toMatchObject({ kind, cause });
  });

  // Inside Codex's sandbox, a process does not know its real pid.
  const args = name === "codex" ? ["--sandbox", "danger-full-access"] : [];
  const serverOptions = () => ({ project: repo(SERVER), checks: ["node server.js"], args });

  it("is ended with the command that it runs", async () => {
    const turn = await start(name, [{ shell: "node server.js" }], serverOptions());
    const pid = await serverPid(turn.project);
    turn.abort();
    expect((await turn.result).kind).toBe("aborted");
    await until(() => !isRunning(pid) && !isRunning(turn.pid ?? 0), "the processes to end");
  });

  it("leaves no command running when it is killed", async () => {
    const turn = await start(name, [{ shell: "node server.js" }], serverOptions());
    const pid = await serverPid(turn.project);
    // Timers fire in order, so the agent's children have been looked at when this one does.
    await sleep(1100);
    process.kill(turn.pid as number, "SIGKILL");
    expect((await turn.result).kind).toBe("crashed");
    await until(() => !isRunning(pid), "the command to end");
  });

  it("reports a crash with its stderr", async () => {
    expect(await finish(name, [], { args: ["--no-such-option"] })).toMatchObject({
      kind: "crashed",
      stderr: expect.stringContaining("no-such-option"),
    });
  });
});

describe.concurrent.each(["claude", "pi"] as const)("steering %s", (name) => {
  it.each([
    ["a tool call", { shell: "git status" }],
    ["its last reply", { text: "Finished." }],
  ])("delivers a note sent during %s", async (_, reply) => {
    const held = gate();
    const turn = await start(name, ({ index, text }) => {
      if (index === 0) return { ...reply, wait: held.opened.then(() => sleep(300)) };
      return text.includes("/cost matters") ? "Noted." : "No note yet.";
    });
    await turn.model.request(0);
    expect(turn.steer("/cost matters")).toBe(true);
    held.open();

    expect(await turn.result).toMatchObject({
      finalMessage: "Noted.",
      usage: { inputTokens: 1000 * turn.model.requests.length },
    });
    expect(turn.events("note_delivered")).toEqual([{ type: "note_delivered", text: "/cost matters" }]);
    expect(turn.steer("too late")).toBe(false);
  });
});

describe.concurrent("Claude Code", () => {
  it("may run the checks, git and what the user allows, and is denied the rest", async () => {
    const checks = ["node a.js", `node -e "f=(x)=>x; console.log(f(1), 2)"`];
    const allowed = [...checks, "node a.js one", "node b.js", "node c.js", "git add -A && git commit -m mine"];
    const project = repo({ "a.js": "", "b.js": "", "c.js": "" });
    project.write({ "new.txt": "" });
    const model = await scriptedModel([
      ...[...allowed, "git status && npm run other"].map((shell) => ({ shell })),
      "ok",
    ]);
    const home = folder({ ".claude/settings.json": '{ "permissions": { "allow": ["Bash(node c.js)"] } }' }).root;
    const args = ["--allowedTools", "Bash(node b.js)"];
    const turn = startTurn(AGENTS.claude, { cwd: project.root, env: agentEnv({ model, home }), checks, args });

    expect(await turn.result).toMatchObject({ deniedTools: ["Bash(npm run:*)"], failedCommands: [] });
    expect(project.git("log", "-1", "--format=%s")).toBe("mine");
  });

  it("takes the user's permission mode", async () => {
    const turn = await start("claude", [{ write: { "a.txt": "" } }, "ok"], { args: ["--permission-mode=dontAsk"] });
    expect(await turn.result).toMatchObject({ deniedTools: [expect.stringMatching(/^Edit/)] });
    expect(turn.project.has("a.txt")).toBe(false);
  });

  it("gives the time at which a subscription's limit lifts", async () => {
    const reset = Math.floor(Date.now() / 1000) + 7200;
    const headers = {
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(reset),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
    };
    const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" };
    const result = await finish("claude", () => ({ error: { status: 429, headers } }), { env });
    expect(result).toMatchObject({ kind: "limited", resetAt: reset * 1000 });
  });

  it("does not wait for a server that it left running", async () => {
    const server = { name: "Bash", input: { command: "node server.js", run_in_background: true } };
    const project = repo(SERVER);
    const script = [{ tools: [server] }, () => serverPid(project).then(() => "It is up.")];
    const result = await finish("claude", script, { project, checks: ["node server.js"] });
    expect(result).toMatchObject({ kind: "finished", finalMessage: "It is up." });
    const pid = await serverPid(project);
    await until(() => !isRunning(pid), "the server to end");
  });

  it("waits for a background subagent, and counts what it spent", async () => {
    const subagent = { name: "Agent", input: { description: "look", prompt: "SUBTASK", run_in_background: true } };
    const turn = await start("claude", ({ index, step, text }) => {
      if (index === 0) return { tools: [subagent] };
      if (step === 0) return { text: "FOUND IT", wait: 5000 };
      return text.includes("FOUND IT") ? "All done." : "Waiting.";
    });
    expect(await turn.result).toMatchObject({
      finalMessage: "All done.",
      usage: { inputTokens: 1000 * turn.model.requests.length },
    });
  });
});

describe.concurrent("pi", () => {
  const asking = (event: string) =>
    repo({
      ".pi/extensions/ask.js": `export default (pi) => pi.on("${event}", async (_, { ui }) =>
        (await ui.confirm("Go on?", "")) ? undefined : { block: true, reason: "nobody said yes" });`,
    });

  it("is not held up by an extension's dialog", async () => {
    const turn = await start("pi", [{ shell: "echo hi" }, "Done."], {
      project: asking("tool_call"),
      args: ["--approve"],
    });
    expect(await turn.result).toMatchObject({ kind: "finished" });
    expect(turn.model.seen()).toContain("nobody said yes");
  });

  it("says what to do about a dialog at its start", async () => {
    const result = await finish("pi", ["Done."], { project: asking("session_start"), args: ["--approve"] });
    expect(result).toMatchObject({ kind: "crashed", detail: expect.stringContaining("--no-extensions") });
  });

  it("leaves the cost of a model with no price unknown", async () => {
    const result = await finish("pi", ["Done."], { args: ["--provider", "mock", "--model", "unpriced"] });
    expect(result.usage).toMatchObject({ inputTokens: 1000, costUsd: null });
  });
});

describe.concurrent("Codex", () => {
  it("gives the time at which a plan's limit lifts", async () => {
    const reset = Math.floor(Date.now() / 60_000) * 60 + 3 * 86_400;
    const error = { status: 429, type: "usage_limit_reached", fields: { resets_at: reset, plan_type: "plus" } };
    const result = await finish("codex", () => ({ error }), { env: { TZ: process.env.TZ } });
    expect(result).toMatchObject({ kind: "limited", resetAt: (reset + 60) * 1000 });
  });
});
