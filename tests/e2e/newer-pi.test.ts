import { symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { pi } from "../../src/agents/pi";
import { startTurn } from "../agents/turn";
import { folder, projectAt, repo } from "../support/project";
import { agentEnv, gate, type Script, scriptedModel } from "./support";
import { newerPiBinDir } from "./support/locations";

async function start(script: Script, { project = repo(), args = [] as string[], settings = {}, ...options } = {}) {
  const model = await scriptedModel(script);
  const env = agentEnv({ model, ...options });
  const userFiles = projectAt(env.HOME);
  const path = ".pi/agent/settings.json";
  userFiles.write({ [path]: JSON.stringify({ ...userFiles.json(path), ...settings }) });
  return { project, model, ...startTurn(pi, { cwd: project.root, args, env }) };
}

/** A tool, an entry and a compaction of the extension's own, each of which spends a dollar on 10,000 tokens. */
const SPENDER = {
  ".pi/extensions/spend.js": `
    const cost = { input: 1, output: 0, cacheRead: 0, cacheWrite: 0, total: 1 };
    const usage = { input: 10000, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 10000, cost };
    export default (pi) => {
      pi.registerTool({
        name: "consult", label: "consult", description: "Asks another model.", parameters: { type: "object", properties: {} },
        async execute() {
          pi.appendUsage({ kind: "subagent", provider: "mock", model: "mock-1", usage });
          return { content: [{ type: "text", text: "consulted" }], details: {}, usage };
        },
      });
      pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
        compaction: { summary: "So far so good.", firstKeptEntryId, tokensBefore, usage },
      }));
    };`,
};

describe.concurrent.each([
  ["0.73", true],
  ["1.10", false],
])("pi %s", (_, olderPi) => {
  it("works, retries, takes a note and reports a command that failed", async () => {
    const held = gate();
    const script = [
      { error: { status: 500 } },
      { write: { "a.txt": "one\n" }, wait: held.opened },
      { shell: "node -e 'process.exit(3)'" },
      "Done.",
    ];
    const turn = await start(script, { retries: 1, olderPi });
    await turn.model.request(1);
    turn.steer("use tabs");
    held.open();
    expect(await turn.result).toMatchObject({
      kind: "finished",
      finalMessage: "Done.",
      failedCommands: [{ command: "node -e 'process.exit(3)'" }],
      usage: { inputTokens: 3000, costUsd: expect.closeTo(0.0135, 4) },
    });
    expect([turn.events("retry").length, turn.events("note_delivered").length]).toEqual([1, 1]);
    expect(turn.project.read("a.txt")).toBe("one\n");
  });
});

describe.concurrent("pi 1.10", () => {
  it("counts what a tool, an extension and a compaction spend, each once", async () => {
    const script = [{ tools: [{ name: "consult", input: {} }] }, { text: "Done.", usage: { input: 120_000 } }];
    const settings = { compaction: { keepRecentTokens: 1 } };
    const turn = await start(script, { project: repo(SPENDER), args: ["--approve"], settings });
    expect(await turn.result).toMatchObject({
      kind: "finished",
      usage: { inputTokens: 151_000, costUsd: expect.closeTo(3.366, 3) },
    });
  });

  it("skips the files of a project that it does not trust, and the user is told beforehand", async () => {
    const turn = await start(["Done."], { project: repo(SPENDER) });
    await turn.result;
    expect(turn.model.requests[0].tools).not.toContain("consult");
    const cwd = turn.project.root;
    expect(pi.notices?.({ cwd, args: [] })).toEqual([expect.stringContaining("-- --approve")]);
    expect([pi.notices?.({ cwd, args: ["--approve"] }), pi.notices?.({ cwd: folder().root, args: [] })]).toEqual([
      [],
      [],
    ]);
  });

  it.runIf(process.version.startsWith("v20."))("names the Node that it needs", async () => {
    const bin = folder();
    symlinkSync(join(newerPiBinDir(), "pi"), bin.path("pi"));
    const env = { HOME: bin.root, PI_OFFLINE: "1", PATH: bin.root + delimiter + dirname(process.execPath) };
    expect(await startTurn(pi, { cwd: bin.root, env }).result).toMatchObject({
      kind: "unavailable",
      fix: expect.stringContaining("Node 22.19"),
    });
  });
});
