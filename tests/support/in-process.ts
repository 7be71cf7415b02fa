import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../src/system/files";
import { atTestEnd, currentTest } from "./cleanup";

// Runs ralph from its source in the test's own process, which spares starting Node and compiling the engine anew.

interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

let isBusy = false;

/** A command takes this process's folder, environment and output for itself. Kills and races need processes anyway. */
export function mayRunInProcess() {
  const task = currentTest.getStore()?.task;
  return !isBusy && task?.file.projectName === "process" && !task.concurrent;
}

export function ralphInProcess(args: string[], place: Place) {
  return asOwnProcess(place, ["ralph", ...args], async () => (await import("../../src/cli/program")).runCommand());
}

/** Null for an event that needs the real hook, as hooks/launch.sh decides whether it is passed on. */
export function hookInProcess(hook: string, event: object, place: Place) {
  const isPassedOn = hook === "command" || (hook === "stop" && hasPlainActiveState(place.cwd));
  if (!isPassedOn || !mayRunInProcess()) return null;
  return asOwnProcess(place, [], async () => {
    const { answerEvent } = await import("../../src/plugin/protocol");
    const handlers =
      hook === "stop"
        ? (await import("../../src/plugin/stop")).stopHook
        : (await import("../../src/plugin/commands")).commandHook;
    process.stdout.write(await answerEvent(handlers, () => JSON.stringify(event)));
  });
}

function hasPlainActiveState(root: string) {
  const text = unlessMissing(() => readFileSync(join(root, ".msw/ralph-state.json"), "utf8"));
  return text?.startsWith('{\n  "active": true,') ?? false;
}

async function asOwnProcess({ cwd, env }: Place, args: string[], main: () => Promise<void>) {
  isBusy = true;
  // The engine asks whether a loop's process lives. This one stands for it, and ends with the command.
  const owner = spawn("cat", { stdio: ["pipe", "ignore", "ignore"] });
  const ownerIsGone = once(owner, "exit");
  const output = { stdout: "", stderr: "" };
  const writeTo = (stream: keyof typeof output) => (text: string | Buffer) => {
    output[stream] += text;
    return true;
  };
  const before = { cwd: process.cwd(), env: { ...process.env } };
  const undo = [
    replace(process, "pid", owner.pid),
    replace(process, "argv", [process.execPath, ...args]),
    replace(process.stdout, "write", writeTo("stdout")),
    replace(process.stderr, "write", writeTo("stderr")),
  ];
  // A command that hangs must give the process back before the next test.
  atTestEnd(async () => {
    if (owner.stdin.writable) process.emit("SIGTERM", "SIGTERM");
    await ownerIsGone;
  });
  try {
    // The test may make folders meanwhile.
    moveTo({ cwd, env: { TEST_SANDBOX: before.env.TEST_SANDBOX, ...env } });
    await main();
    return { ...output, exitCode: Number(process.exitCode ?? 0) };
  } finally {
    process.exitCode = undefined;
    for (const restore of undo) restore();
    moveTo(before);
    owner.stdin.end();
    await ownerIsGone;
    isBusy = false;
  }
}

function replace(object: object, key: string, value: unknown) {
  const own = Object.getOwnPropertyDescriptor(object, key);
  Object.defineProperty(object, key, { value, configurable: true, writable: true });
  return () => (own ? Object.defineProperty(object, key, own) : Reflect.deleteProperty(object, key));
}

function moveTo({ cwd, env }: Place) {
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}
