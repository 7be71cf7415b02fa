import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { groupIsAlive, killGroupIfOrphaned, killTree } from "./kill-tree";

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
