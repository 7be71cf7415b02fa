import { runProcess } from "../../../src/system/run-process";
import type { Env } from "./environment";

export interface ProgramOptions {
  cwd: string;
  env: Env;
  input?: string;
  signal?: AbortSignal;
  onSpawn?: (pid: number) => void;
}

/** Only turns a hang into a failure. */
const LIMIT_MS = 280_000;

/** Runs a program to its end. Unlike `spawnSync`, it leaves this process free to answer as the model. */
export async function runProgram(program: string, args: string[], options: ProgramOptions) {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const onOutput = (chunk: Buffer, stream: "stdout" | "stderr") => chunks[stream].push(chunk);
  const outcome = await runProcess({ program, args, ...options, timeoutMs: LIMIT_MS, onOutput });
  const stdout = Buffer.concat(chunks.stdout).toString();
  const stderr = Buffer.concat(chunks.stderr).toString();
  if (outcome.kind === "not_started") throw outcome.error;
  if (outcome.kind === "timed_out") throw new Error(`${program} hung after:\n${stdout.slice(-2000)}\n${stderr}`);
  return { exitCode: outcome.kind === "exited" ? outcome.exitCode : null, stdout, stderr };
}
