import { spawn } from "node:child_process";
import type { GitRunner } from "./call";

export const spawnGit: GitRunner = ({ cwd, args, env, settings, input, onOutput }) =>
  new Promise((resolve, reject) => {
    const options = settings.flatMap((setting) => ["-c", setting]);
    const stdin = input === undefined ? "ignore" : "pipe";
    const child = spawn("git", [...options, ...args], { cwd, env, stdio: [stdin, "pipe", "pipe"], windowsHide: true });
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout?.on("data", onOutput ?? ((chunk: Buffer) => stdout.push(chunk)));
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    // When git fails before it has read its input, its exit code tells more than the broken pipe.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", reject).on("close", (exitCode) => {
      resolve({ exitCode: exitCode ?? 128, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() });
    });
  });
