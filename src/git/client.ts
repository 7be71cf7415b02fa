import { existsSync } from "node:fs";
import { simpleGit } from "simple-git";
import { messageOf, RalphError } from "../core/failure";
import { oneLine } from "../core/text";
import { findProgram } from "../system/programs";
import { protectiveSettings } from "./settings";

export interface GitCall {
  cwd: string;
  args: string[];
  /** An index file to use in place of the user's. */
  index?: string;
  /** Must not be empty: simple-git would leave stdin open. */
  input?: string | Buffer;
  env?: Record<string, string>;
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

/** Set when ralph is started from a git hook or alias. They would redirect git, or change what it prints. */
const MISLEADING_VARIABLE =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG_PARAMETERS|DIFF_OPTS|EXTERNAL_DIFF|\w+_PATHSPECS)$/;

/** Runs git and gives its output. Any exit but 0 throws `git_failed`. */
export async function git(call: GitCall): Promise<Buffer> {
  const result = await tryGit(call);
  if (result.exitCode !== 0) throw gitFailed(call, result.stderr || `exit code ${result.exitCode}`);
  return result.stdout;
}

/** For a command that prints one line, such as an id. */
export async function gitLine(call: GitCall): Promise<string> {
  return (await git(call)).toString().trim();
}

/** For a question that git answers with exit code 1 when there is no such thing. */
export async function gitLookup(call: GitCall): Promise<string | null> {
  const { exitCode, stdout, stderr } = await tryGit(call);
  if (exitCode === 0) return stdout.toString().trim();
  if (exitCode === 1) return null;
  throw gitFailed(call, stderr);
}

/** Like `git`, but the exit code is the caller's to judge. Throws only when git could not be run. */
export async function tryGit(call: GitCall): Promise<GitResult> {
  const seen: Seen = { closed: [] };
  try {
    await clientFor(call, seen).raw(call.args);
    await Promise.all(seen.closed);
  } catch (error) {
    throw notStarted(call, error);
  }
  const result = seen.result?.();
  // Node gives a negative error number for a program that did not start.
  if (!result || result.exitCode < 0) throw notStarted(call, result?.stderr);
  return result;
}

/** What a client has seen of its one command. The output is whole only once both of its streams have closed. */
interface Seen {
  closed: Promise<unknown>[];
  result?: () => GitResult;
}

function clientFor(call: GitCall, seen: Seen): ReturnType<typeof simpleGit> {
  const env = { ...gitEnvironment(call.index), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", ...call.env };
  const config = [...protectiveSettings(call), ...(call.settings ?? [])];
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

/** The user's environment, which filters, hooks and signing need. */
export function gitEnvironment(index?: string): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !MISLEADING_VARIABLE.test(name));
  return { ...Object.fromEntries(kept), ...(index && { GIT_INDEX_FILE: index }) };
}

export function notStarted(call: GitCall, cause: unknown): RalphError {
  if (!existsSync(call.cwd)) {
    return new RalphError("git_failed", `Cannot run git in ${call.cwd}: the folder is gone. Restore it and try again.`);
  }
  if (findProgram("git") !== null) return gitFailed(call, messageOf(cause));
  return new RalphError("git_missing", "git is not on PATH. Install it from https://git-scm.com and try again.");
}

export function gitFailed({ cwd, args }: GitCall, output: string): RalphError {
  const said = oneLine(output.slice(-2000), 2000);
  return new RalphError("git_failed", `git ${args[0]} failed in ${cwd} (${said}). Fix that and try again.`);
}

/** A branch, commit or tree from a caller, which git must not take for an option. */
export function revision(name: string): string {
  if (name !== "" && !name.startsWith("-")) return name;
  throw new RalphError("git_failed", `"${oneLine(name, 80)}" is not a git revision. Name a commit, branch or tree.`);
}
