import { dirname } from "node:path";
import { expect, test } from "vitest";
import { processIdentity } from "../../src/system/process-tree";
import { findProgram, shellInvocation } from "../../src/system/programs";
import { runProcess } from "../../src/system/run-process";
import { folder, isRunning, tempDir, until } from "../support/project";

test("input goes in, and output and the exit code come back", async () => {
  const output = { stdout: "", stderr: "" };
  const outcome = await runProcess({
    ...shellInvocation("cat; echo oops >&2; exit 4"),
    cwd: tempDir(),
    input: "$(not run)",
    onOutput: (chunk, stream) => {
      output[stream] += chunk;
    },
  });
  expect(outcome).toEqual({ kind: "exited", exitCode: 4 });
  expect(output).toEqual({ stdout: "$(not run)", stderr: "oops\n" });
});

test("a missing program is an outcome, and a program may leave its input unread", async () => {
  expect((await runProcess({ program: "no-such-program", args: [], cwd: tempDir() })).kind).toBe("not_started");
  const outcome = await runProcess({ ...shellInvocation("true"), cwd: tempDir(), input: "x".repeat(5e6) });
  expect(outcome).toEqual({ kind: "exited", exitCode: 0 });
});

test("what a program leaves in the background is ended", async () => {
  const project = folder();
  await runProcess({ ...shellInvocation("sleep 600 & echo $! > pid"), cwd: project.root });
  expect(await until(() => !isRunning(Number(project.read("pid"))))).toBe(true);
});

test("an abort ends a descendant that has its own group and ignores SIGTERM", async () => {
  const project = folder({
    "parent.js": 'require("child_process").spawn(process.execPath, ["child.js"], { detached: true });',
    "child.js": `process.on("SIGTERM", () => {}); setTimeout(() => {}, 6e5);
      require("fs").writeFileSync("pid", String(process.pid));`,
  });
  const abort = new AbortController();
  const running = runProcess({
    program: process.execPath,
    args: ["parent.js"],
    cwd: project.root,
    signal: abort.signal,
  });
  const pid = await until(() => project.has("pid") && Number(project.read("pid")));
  abort.abort();
  expect(await running).toEqual({ kind: "aborted" });
  await until(() => !isRunning(pid));
});

test("a process has one identity while it lives, and none after", async () => {
  expect(processIdentity(process.pid)).toEqual(expect.any(String));
  expect(processIdentity(process.pid)).toBe(processIdentity(process.pid));
  const pids: number[] = [];
  await runProcess({ ...shellInvocation("true"), cwd: tempDir(), onSpawn: (pid) => pids.push(pid) });
  expect([...pids, 0, -1].map(processIdentity)).toEqual([null, null, null]);
});

test("a program is found on PATH, and a file that cannot be run is not", () => {
  expect(findProgram("node", { PATH: dirname(process.execPath) })).toBe(process.execPath);
  expect(findProgram("tool", { PATH: folder({ tool: "" }).root })).toBeNull();
});
