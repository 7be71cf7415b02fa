import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HOOK_TIME_MS } from "../../../src/plugin/protocol";
import { findProgram } from "../../../src/system/run-process";
import { checkout, projectAt, repo, tempDir } from "../../support/project";
import { agentEnv, npmEnv, runProgram, scriptedModel } from "../support";
import { DONE, loop, stateOf } from "./helpers";

/** The plugin as a clone has it: nothing installed, nothing built, no execute bits, and a space in its path. */
function freshCopy() {
  const plugin = projectAt(tempDir("plugin"));
  const parts = [
    ".claude-plugin",
    "commands",
    "hooks",
    "src",
    "package.json",
    "package-lock.json",
    ".npmrc",
    "README.md",
    "LICENSE",
  ];
  for (const part of parts) cpSync(join(checkout, part), plugin.path(part), { recursive: true });
  return plugin;
}

function withDependencies() {
  const plugin = freshCopy();
  symlinkSync(join(checkout, "node_modules"), plugin.path("node_modules"), "junction");
  return plugin;
}

/** A PATH with only these programs on it. */
function pathWith(...programs: string[]) {
  const dir = tempDir("bin");
  for (const name of programs) symlinkSync(findProgram(name) ?? name, join(dir, name));
  symlinkSync(join(checkout, "tests/e2e/node_modules/.bin/claude"), join(dir, "claude"));
  return dir;
}

test("installed from a fresh clone as the README says, it sets itself up and runs a loop", async () => {
  const plugin = freshCopy();
  const project = repo();
  const env = { ...agentEnv({ model: await scriptedModel([]) }), ...npmEnv() };
  for (const args of [
    ["marketplace", "add", plugin.root],
    ["install", "ralph@ralph"],
  ]) {
    expect(await runProgram("claude", ["plugin", ...args], { cwd: project.root, env })).toMatchObject({ exitCode: 0 });
  }
  const installed = { pluginDir: null, home: env.HOME, env: npmEnv() };
  const other = repo();
  const runs = await Promise.all(
    [project, other].map((folder) => loop(folder, "/ralph-loop work", ["One.", DONE], installed)),
  );
  expect(runs.map(({ feedback }) => feedback.length)).toEqual([1, 1]);
  expect([stateOf(project).end.reason, stateOf(other).end.reason]).toEqual(["complete", "complete"]);
});

describe.skipIf(process.platform === "win32")("the launcher", () => {
  test("needs only Node, git and sh once the dependencies are there, and rebuilds for newer source", async () => {
    const plugin = withDependencies();
    const options = { pluginDir: plugin.root, env: { PATH: pathWith("node", "git", "sh") } };
    expect((await loop(repo(), "/ralph-loop work", ["One.", DONE], options)).feedback).toHaveLength(1);

    const builtAt = () => statSync(plugin.path("dist/hook-command.js")).mtimeMs;
    const first = builtAt();
    await loop(repo(), "/ralph-loop --help", [], options);
    expect(builtAt()).toBe(first);

    const usage = "src/plugin/commands.ts";
    plugin.write({ [usage]: plugin.read(usage).replace("Usage:", "Newer usage:"), ".setup.lock": "999999999" });
    utimesSync(plugin.path(usage), new Date(), new Date(first + 1000));
    expect((await loop(repo(), "/ralph-loop --help", [], options)).shown).toContain("Newer usage:");
  });

  test.each([
    ["Node", ["git", "sh"], "found no node"],
    ["npm", ["node", "git", "sh"], "npm is not on the PATH"],
  ])("says so when %s is missing, and calls no model", async (_, programs, message) => {
    const run = await loop(repo(), "/ralph-loop work", [], {
      pluginDir: freshCopy().root,
      env: { PATH: pathWith(...programs) },
    });
    expect(run.shown).toContain(message);
    expect(run.model.requests).toEqual([]);
  });

  test("starts no Node once the loop has ended", async () => {
    const project = repo();
    const { resume, home } = await loop(project, "/ralph-loop work", [DONE]);
    const bin = projectAt(pathWith("git", "sh"));
    bin.write({ node: `#!/bin/sh\necho started > '${home}/node-ran'\n` });
    execFileSync("chmod", ["+x", bin.path("node")]);
    const model = await scriptedModel([{ write: { "a.txt": "" } }, "Written."]);
    expect((await resume("Write a file", { model, env: { PATH: bin.root } })).finalText).toBe("Written.");
    expect(readdirSync(home)).not.toContain("node-ran");
  });

  test("refuses a Claude Code that is too old to be sent back", async () => {
    const project = repo();
    const event = {
      hook_event_name: "UserPromptExpansion",
      session_id: "s",
      command_name: "ralph:ralph-loop",
      command_args: "work",
    };
    const env = { PATH: pathWith("node", "git", "sh"), HOME: tempDir("home"), AI_AGENT: "claude-code_2-1-162_harness" };
    const { stdout } = await runProgram("sh", [join(checkout, "hooks/launch.sh"), "command"], {
      cwd: project.root,
      env,
      input: JSON.stringify({ ...event, cwd: project.root }),
    });
    expect(JSON.parse(stdout).stopReason).toContain("needs Claude Code 2.1.163 or later, and this is 2.1.162");
  });
});

test("where hooks do not run, Claude is told to say that no loop is running", async () => {
  const run = await loop(repo(), "/ralph-loop work", ["No loop."], {
    args: ["--settings", '{"disableAllHooks": true}'],
  });
  expect(run.model.requests[0].newText).toContain("tell the user that no loop is running");
  expect(run.model.requests[0].newText).not.toContain("# ralph: iteration");
});

test("the slow hooks keep time to report a time-out before the host cuts them off", () => {
  const { hooks } = projectAt(checkout).json("hooks/hooks.json");
  for (const event of ["Stop", "UserPromptExpansion"])
    expect(hooks[event][0].hooks[0].timeout * 1000).toBeGreaterThan(HOOK_TIME_MS);
});
