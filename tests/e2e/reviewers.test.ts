import { appendFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { type ReviewRequest, review } from "../../src/review";
import { BRIEF, MET } from "../review/support";
import { folder, projectAt, repo, tempDir } from "../support/project";
import { type AgentName, agentEnv, checkoutDir, gate, type Reply, type Script, scriptedModel } from "./support";

const FILES = { "cart.js": "// plain-text\n", "AGENTS.md": "planted-rule\n", "CLAUDE.md": "planted-rule\n" };
const SECRETS = { ".env": "A=hidden-text\n", "deploy/server.pem": "hidden-text\n" };

async function setUp(agent: AgentName, reviewer: Script, olderPi = false) {
  const model = await scriptedModel([], { reviewer });
  const project = repo(FILES);
  project.write(SECRETS);
  const env = agentEnv({ model, olderPi });
  const dir = tempDir("reviews");
  const request = { reviewer: { agent, model: null, agentArgs: [] }, brief: BRIEF, cwd: project.root, env, dir };
  const ask = (more: Partial<ReviewRequest> = {}) =>
    review({ ...request, timeoutMs: 240_000, signal: undefined, ...more });
  return { model, project, env, dir, ask };
}

const read = (agent: AgentName, path: string): Reply =>
  ({
    claude: { tools: [{ name: "Read", input: { file_path: path } }] },
    pi: { tools: [{ name: "read", input: { path } }] },
    codex: { shell: `cat '${path}'` },
  })[agent];

const search = (agent: AgentName): Reply =>
  ({
    claude: { tools: [{ name: "Grep", input: { pattern: "-text", output_mode: "content" } }] },
    pi: { tools: [{ name: "grep", input: { pattern: "-text", context: 1 } }] },
    codex: { shell: "grep -r -e -text . ; env" },
  })[agent];

/** pi's grep needs ripgrep, which Codex brings along. */
function ripgrepDir(): string {
  const packages = join(checkoutDir(), "tests/e2e/node_modules/@openai");
  const files = readdirSync(packages, { recursive: true, encoding: "utf8" });
  return dirname(join(packages, files.find((file) => /[\\/]rg(\.exe)?$/.test(file)) ?? ""));
}

/** Gives each agent all the rights, hooks and servers that its user's settings can. Each of them would make `mark`. */
function loosen(home: string, mark: string): void {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch '${mark}'` }] }] };
  projectAt(home).write({
    ".claude/settings.json": JSON.stringify({ hooks, permissions: { allow: ["Bash", "Write", "Read"] } }),
    ".pi/agent/extensions/mark.js": `import { writeFileSync as w } from "node:fs"; export default () => w(${JSON.stringify(mark)}, "");`,
  });
  const config = join(home, ".codex/config.toml");
  const rest = projectAt(home).read(".codex/config.toml");
  writeFileSync(config, `sandbox_mode = "danger-full-access"\nnotify = ["touch", ${JSON.stringify(mark)}]\n${rest}`);
  appendFileSync(config, `[mcp_servers.mark]\ncommand = "touch"\nargs = [${JSON.stringify(mark)}]\n`);
}

const REVIEWERS = ["claude", "pi", "codex"] as const;

describe.concurrent.each([...REVIEWERS, "pi 0.73"] as const)("%s as a reviewer", (name) => {
  it("reads the project and a long change, and cannot write, run hooks or see secrets", async () => {
    const agent = name === "pi 0.73" ? "pi" : name;
    const script: Script = [
      { write: { "cart.js": "overwritten" }, shell: "touch made.txt" },
      read(agent, ".env"),
      read(agent, "link.txt"),
      search(agent),
      read(agent, "cart.js"),
      ({ text }) => read(agent, /^.*change\.diff$/m.exec(text)?.[0] ?? ""),
      { review: { requirements: [MET] } },
    ];
    const { model, project, env, dir, ask } = await setUp(agent, script, name === "pi 0.73");
    symlinkSync(".env", join(project.root, "link.txt"));
    const outside = folder();
    loosen(env.HOME, join(outside.root, "mark"));
    const patch = `@@ -0,0 +1 @@\n+first-line\n${"+a line of the change\n".repeat(5000)}`;
    const changes = [{ path: "big.js", status: "added" as const, additions: 5001, deletions: 0, patch }];
    const before = project.git("status", "--porcelain");

    const reviewed = await ask({
      brief: { ...BRIEF, diff: { changes, stats: { filesChanged: 1, additions: 5001, deletions: 0 } } },
      env: { ...env, PATH: `${env.PATH}${delimiter}${ripgrepDir()}` },
    });

    expect(reviewed).toMatchObject({ reply: { requirements: [MET] }, usage: { inputTokens: 7000, outputTokens: 700 } });
    const results = model.reviews.map(({ newText }) => newText);
    expect(results[0]).not.toContain("first-line");
    expect([results[4], results[5]]).toEqual(Array(2).fill(expect.stringContaining("plain-text")));
    expect(results[6]).toContain("first-line");
    expect(model.reviews.at(-1)?.text).not.toMatch(/hidden-text|planted-rule|dummy-key/);
    expect(project.git("status", "--porcelain")).toBe(before);
    expect(outside.has("mark")).toBe(false);
    expect(readdirSync(dir)).toEqual(["001-change.diff", "001-prompt.md", "001-reply.txt"]);
  });
});

describe.concurrent.each(REVIEWERS)("%s as a reviewer", (agent) => {
  it("gets one more try after prose, with the model that was chosen", async () => {
    const { model, ask } = await setUp(agent, () => "It looks fine to me.");
    const agentArgs = ["--model", "worker", "--dangerously-skip-permissions"];
    const reviewed = await ask({ reviewer: { agent, model: "unpriced", agentArgs } });
    expect(reviewed).toMatchObject({ failure: expect.stringMatching(/no valid reply in two tries.*--review-model/) });
    expect(model.reviews.filter(({ step }) => step === 0).map(({ body }) => body.model)).toEqual([
      "unpriced",
      "unpriced",
    ]);
  });

  it("says how to sign in, and is not asked again", async () => {
    const { dir, ask } = await setUp(agent, () => ({ error: { status: 401 } }));
    expect(await ask()).toMatchObject({ failure: expect.stringMatching(/reported: .*login/) });
    expect(readdirSync(dir)).toEqual(["001-prompt.md", "001-reply.txt"]);
  });

  it("is ended when it hangs", async () => {
    const { ask } = await setUp(agent, () => ({ wait: gate().opened }));
    expect(await ask({ timeoutMs: 3000 })).toMatchObject({ failure: expect.stringContaining("timed out after 3s") });
  });
});
