import { chmodSync, readFileSync } from "node:fs";
import { uptime } from "node:os";
import { delimiter, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { missingProgram } from "../../src/checks/missing";
import { runChecks } from "../../src/checks/run";
import { writing } from "../../src/system/files";
import { isAlive, isSurelyAlive, processIdentity } from "../../src/system/process-tree";
import { findShell, programPath, requireShell } from "../../src/system/programs";
import { runProcess } from "../../src/system/run-process";
import { checkout, folder } from "../support/project";

function programs(files: Record<string, string>) {
  const bin = folder(files);
  for (const name of Object.keys(files)) chmodSync(bin.path(name), 0o755);
  return bin;
}

// Only ralph's own choices are tested here: the system underneath is not Windows.
describe.skipIf(process.platform === "win32")("told that it is on Windows", () => {
  const { platform } = process;
  beforeEach(() => void Object.defineProperty(process, "platform", { value: "win32" }));
  afterEach(() => {
    Object.defineProperty(process, "platform", { value: platform });
    vi.unstubAllEnvs();
  });

  test("ralph tries a write again while its file is held open, and then says what holds it up", () => {
    const failing = (times: number) => () => {
      if (times-- > 0) throw Object.assign(new Error("rename"), { code: "EPERM" });
      return "written";
    };
    expect(writing("state.json", failing(3))).toBe("written");
    expect(() => writing("state.json", failing(Number.POSITIVE_INFINITY))).toThrow(/state.json.*holds it open/);
  });

  test("ralph takes a program from PATH alone, and no script for one", async () => {
    const bin = programs({ "git.js": "", "git.exe": "" });
    const project = programs({ "git.exe": "", "claude.cmd": "" });
    const env = { Path: [".", `"${bin.root}"`].join(delimiter), PATHEXT: ".JS;.EXE" };
    expect(["git", "git.exe"].map((name) => programPath(name, env))).toEqual([
      bin.path("git.exe"),
      bin.path("git.exe"),
    ]);
    const outcome = await runProcess({ program: "claude", args: [], cwd: project.root, env });
    expect(outcome).toMatchObject({ kind: "not_started", error: { code: "ENOENT" } });
  });

  test("ralph finds Git Bash beside git, and asks for it where there is none", () => {
    const git = programs({ "cmd/git.exe": "", "bin/sh.exe": "" });
    vi.stubEnv("PATH", git.path("cmd"));
    expect(findShell()).toBe(git.path("bin/sh.exe"));
    vi.stubEnv("PATH", folder().root);
    expect(requireShell).toThrow("Install Git for Windows");
  });

  test("without PowerShell, a running process is alive but is not one to kill", () => {
    vi.stubEnv("PATH", folder().root);
    const known = { pid: process.pid, identity: processIdentity(process.pid) ?? "gone" };
    expect([isAlive(known), isAlive({ ...known, identity: "133" }), isSurelyAlive(known)]).toEqual([true, true, false]);
    expect(isAlive({ pid: 2 ** 22 + 1, identity: "" })).toBe(false);
  });

  test("without PowerShell, a pid that was last seen before the machine started is another process's", () => {
    vi.stubEnv("PATH", folder().root);
    const sinceBoot = (seconds: number) => new Date(Date.now() - (uptime() - seconds) * 1000).toISOString();
    const known = { pid: process.pid, identity: "" };
    expect([isAlive(known, sinceBoot(5)), isAlive(known, sinceBoot(-120))]).toEqual([true, false]);
  });

  test("without sh, a check says what to install, and gives no exit code of cmd.exe's", async () => {
    const project = folder();
    vi.stubEnv("PATH", project.root);
    const run = { cwd: project.root, timeoutMs: 100_000, logDir: "logs", logPrefix: "001" };
    expect(await runChecks({ ...run, checks: [{ kind: "test", command: "npm test" }] })).toMatchObject([
      { status: "failed", exitCode: null, errors: [{ message: expect.stringContaining("Install Git for Windows") }] },
    ]);
  });

  test("PowerShell is asked once about a process, and not at all about one that was just seen", () => {
    const bin = programs({ "powershell.exe": '#!/bin/sh\nprintf x >> "$0.log"; echo 133\n' });
    vi.stubEnv("PATH", bin.root);
    const known = { pid: process.ppid, identity: "133" };
    expect([isAlive(known, new Date().toISOString()), bin.has("powershell.exe.log")]).toEqual([true, false]);
    expect([isAlive(known, "2020-01-01T00:00:00Z"), isAlive({ ...known, identity: "7" })]).toEqual([true, false]);
    expect(bin.read("powershell.exe.log")).toBe("x");
  });
});

const unknownToCmd = (name: string) =>
  `'${name}' is not recognized as an internal or external command,\r\noperable program or batch file.\r\n`;

test.each([
  ["exit code 9009", 9009, `${unknownToCmd("jest")}Finished.\r\n`, "jest"],
  ["npm", 1, `\n> test\n> jest\n\n${unknownToCmd("jest")}`, "jest"],
  ["pnpm", 1, `${unknownToCmd("jest")}\u2009ELIFECYCLE\u2009 Test failed.\n`, "jest"],
  ["Yarn", 1, `${unknownToCmd("jest")}error Command failed with exit code 1.\ninfo Visit the docs.\n`, "jest"],
  ["a build that went on to fail", 1, `${unknownToCmd("git")}a.ts(1,1): error TS2304: Cannot find name\n`, undefined],
  ["a path, which the agent may be about to make", 9009, unknownToCmd("bin\\check"), undefined],
])("the program that cmd.exe did not find: %s", (_, exitCode, text, program) => {
  expect(missingProgram({ command: "npm test", exitCode, text })).toBe(program);
});

test("each hook leaves PowerShell a way out, and a slash command says there what to install", () => {
  const read = (name: string) => JSON.parse(readFileSync(join(checkout, "hooks", name), "utf8"));
  const events: Record<string, { hooks: { command: string }[] }[]> = read("hooks.json").hooks;
  const commandsOf = (groups: (typeof events)[string] = []) =>
    groups.flatMap(({ hooks }) => hooks.map(({ command }) => command));
  for (const command of commandsOf(Object.values(events).flat()))
    expect(command).toMatch(/^exec sh .*; trap \{ .*exit 0 \}$/);
  expect(commandsOf(events.UserPromptExpansion)).toEqual([expect.stringContaining("hooks/no-git-bash.json")]);
  expect(read("no-git-bash.json")).toEqual({ continue: false, stopReason: expect.stringContaining("Git for Windows") });
});
