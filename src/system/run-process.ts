import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { groupIsAlive, killGroupIfOrphaned, killTree } from "./process-tree";

export interface ProcessRequest {
  program: string;
  args: string[];
  cwd: string;
  env?: NodeJS.ProcessEnv;
  /** Written to stdin, which is then closed. Without it there is no stdin. */
  input?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Ends the program's process group even when this process is killed outright. Not on Windows. */
  diesWithParent?: boolean;
  onSpawn?: (pid: number) => void;
  /** Output is not kept: the caller bounds it. */
  onOutput?: (chunk: Buffer, stream: "stdout" | "stderr") => void;
}

export type ProcessOutcome =
  /** `exitCode` is null when a signal from elsewhere ended it. */
  | { kind: "exited"; exitCode: number | null }
  | { kind: "timed_out" }
  | { kind: "aborted" }
  | { kind: "not_started"; error: Error };

/** How long a process that left its group may keep the pipes open after the command has ended. */
const DRAIN_MS = 2000;

/** Runs a program to its end, and leaves nothing of it running. Never rejects. */
export async function runProcess(request: ProcessRequest): Promise<ProcessOutcome> {
  const { program, args, cwd, env, input, timeoutMs, signal } = request;
  if (signal?.aborted) return { kind: "aborted" };
  let child: ReturnType<typeof spawn>;
  try {
    const stdin = input === undefined ? "ignore" : "pipe";
    const detached = process.platform !== "win32";
    child = spawn(program, args, { cwd, env, detached, stdio: [stdin, "pipe", "pipe"], windowsHide: true });
  } catch (error) {
    return { kind: "not_started", error: error as Error };
  }
  const callOffWatch = request.diesWithParent && child.pid !== undefined ? killGroupIfOrphaned(child.pid) : null;
  child.stdout?.on("data", (chunk: Buffer) => request.onOutput?.(chunk, "stdout"));
  child.stderr?.on("data", (chunk: Buffer) => request.onOutput?.(chunk, "stderr"));
  // A program is free not to read its input.
  child.stdin?.on("error", () => {}).end(input);
  const closed = new Promise((resolve) => child.once("close", resolve));

  const finished = new AbortController();
  const outcome = await new Promise<ProcessOutcome>((resolve) => {
    child.on("error", (error) => resolve({ kind: "not_started", error }));
    child.once("exit", (exitCode) => resolve({ kind: "exited", exitCode }));
    signal?.addEventListener("abort", () => resolve({ kind: "aborted" }), { signal: finished.signal });
    if (timeoutMs !== undefined) after(timeoutMs, finished.signal).then(() => resolve({ kind: "timed_out" }));
    if (child.pid !== undefined) request.onSpawn?.(child.pid);
  });

  if (child.pid !== undefined) {
    if (outcome.kind !== "exited" || groupIsAlive(child.pid)) await killTree(child.pid);
    callOffWatch?.();
    await Promise.race([closed, after(DRAIN_MS, finished.signal)]);
  }
  finished.abort();
  child.stdout?.destroy();
  child.stderr?.destroy();
  return outcome;
}

function after(ms: number, cancel: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal: cancel }).catch(() => {});
}

/** Where a program is on PATH, `.cmd` shims included; null when it is not installed. */
export function findProgram(name: string, env: NodeJS.ProcessEnv = process.env): string | null {
  const endings = process.platform === "win32" ? (env.PATHEXT ?? ".EXE;.CMD;.BAT").split(";") : [""];
  const folders = (env.PATH ?? env.Path ?? "").split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending))).find(isExecutable) ?? null;
}

/** How to run a command line that the user wrote: in `sh`, which on Windows is Git Bash's. */
export function shellInvocation(commandLine: string): { program: string; args: string[] } {
  return { program: process.platform === "win32" ? gitBashShell() : "/bin/sh", args: ["-c", commandLine] };
}

function gitBashShell(): string {
  const git = findProgram("git");
  const besideGit = git && join(dirname(git), "..", "bin", "sh.exe");
  return besideGit && existsSync(besideGit) ? besideGit : "sh";
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const POLL_MS = 100;

/** It polls, because one long timer would stand still while the machine sleeps. An abort ends the wait. */
export async function waitUntil(isOver: () => boolean, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted && !isOver()) await sleep(POLL_MS);
}

/** What Claude Code exports to the commands of one conversation. A new agent must not take them for its own. */
const ENCLOSING_CONVERSATION = [
  /^(CLAUDECODE|AI_AGENT)$/,
  /^CLAUDE_(PID|EFFORT|PROJECT_DIR|ENV_FILE|PLUGIN_(ROOT|DATA))$/,
  /^CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|CHILD_\w+|MESSAGING_\w+|STARTER_\w+|PERSONS_\w+)$/,
];

/** The user's settings and credentials pass through. `RALPH_AGENT` keeps an installed ralph plugin quiet. */
export function agentEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !ENCLOSING_CONVERSATION.some((names) => names.test(name)));
  return { ...Object.fromEntries(kept), RALPH_AGENT: "1" };
}
