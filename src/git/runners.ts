import { spawn } from "node:child_process";
import type { SimpleGit } from "simple-git";
import { programPath } from "../system/programs";

export interface GitCall {
  cwd: string;
  args: string[];
  /** An index file to use in place of the user's. */
  index?: string;
  /** Must not be empty: simple-git would leave stdin open. */
  input?: string | Buffer;
  env?: NodeJS.ProcessEnv;
  /** Each is `name=value`. */
  settings?: string[];
  /** Takes stdout as it comes, and none of it is kept. */
  onOutput?: (chunk: Buffer) => void;
}

export interface GitResult {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

/** A call with its whole environment and all its settings. Rejects only when git could not be started. */
export type GitRunner = (call: GitCall & Required<Pick<GitCall, "env" | "settings">>) => Promise<GitResult>;

export const asOptions = (settings: string[]): string[] => settings.flatMap((setting) => ["-c", setting]);

export const spawnGit: GitRunner = ({ cwd, args, env, settings, input, onOutput }) =>
  new Promise((resolve, reject) => {
    const stdin = input === undefined ? "ignore" : "pipe";
    const child = spawn(programPath("git", env), [...asOptions(settings), ...args], {
      cwd,
      env,
      stdio: [stdin, "pipe", "pipe"],
      windowsHide: true,
    });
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

export const runSimpleGit: GitRunner = async (call) => {
  const seen: Seen = { closed: [] };
  await clientFor(call, seen).raw(call.args);
  await Promise.all(seen.closed);
  const result = seen.result?.();
  // Node gives a negative error number for a program that did not start.
  if (!result || result.exitCode < 0) throw new Error(result?.stderr);
  return result;
};

/** What a client has seen of its one command. The output is whole only once both of its streams have closed. */
interface Seen {
  closed: Promise<unknown>[];
  result?: () => GitResult;
}

function clientFor(call: Parameters<GitRunner>[0], seen: Seen): SimpleGit {
  // Loaded here, as most stops need no more than `spawnGit`.
  const { simpleGit }: typeof import("simple-git") = require("simple-git");
  const { env, settings: config } = call;
  const client = simpleGit({
    baseDir: call.cwd,
    config,
    // The environment is the user's own and the settings are ours: neither comes from a prompt or a project.
    allowEnvironment: Object.keys(env),
    allowConfig: settingNames(config, env),
    // A number would keep the process alive that long, and `false` leaks memory with every command.
    completion: { onClose: true, onExit: true },
    input: () => call.input,
    errors: (_, { exitCode, stdOut, stdErr }) => {
      seen.result = () => ({
        exitCode: exitCode ?? 128,
        stdout: Buffer.concat(stdOut),
        stderr: Buffer.concat(stdErr).toString(),
      });
      return undefined;
    },
  });
  return client.env(env).outputHandler((_, stdout, stderr) => {
    seen.closed = [stdout, stderr].map((stream) => new Promise((resolve) => stream.once("close", resolve)));
    if (call.onOutput) stdout.removeAllListeners("data").on("data", call.onOutput);
    // simple-git waits 50 ms after a command that printed nothing. An empty chunk counts as output.
    process.nextTick(() => stderr.emit("data", Buffer.alloc(0)));
  });
}

function settingNames(settings: string[], env: NodeJS.ProcessEnv): string[] {
  const fromEnvironment = Object.keys(env).flatMap((name) => (name.startsWith("GIT_CONFIG_KEY_") && env[name]) || []);
  return [...settings.map((setting) => setting.replace(/=.*/s, "")), ...fromEnvironment];
}
