import { homedir } from "node:os";
import { type ProcessRequest, runProcess } from "../../system/run-process";
import type { Failure, Reply } from "./client";
import { failureFrom, jsonIn, readResult } from "./replies";

const OUTPUT_BYTES = 4 * 1024 * 1024;

interface Output {
  kind: "output";
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

export async function runClient(
  request: Pick<ProcessRequest, "program" | "args" | "input" | "signal">,
): Promise<Output | Failure> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const bytes = { stdout: 0, stderr: 0 };
  const outcome = await runProcess({
    ...request,
    // Not the project: its files must have no say in what a command such as `npx` starts.
    cwd: homedir(),
    env: { ...process.env, NO_COLOR: "1", PYTHONIOENCODING: "utf-8" },
    onOutput(chunk, stream) {
      if (bytes[stream] < OUTPUT_BYTES) chunks[stream].push(chunk);
      bytes[stream] += chunk.length;
    },
  });
  if (outcome.kind === "not_started") return { kind: "other", detail: outcome.error.message };
  if (outcome.kind !== "exited") return { kind: "cancelled", detail: "" };
  const [stdout, stderr] = [Buffer.concat(chunks.stdout).toString(), Buffer.concat(chunks.stderr).toString()];
  return { kind: "output", exitCode: outcome.exitCode, stdout, stderr };
}

/** For a program that gave no result. The cause of a crash is in its last lines. */
export function failureOf({ stdout, stderr, exitCode }: Output): Failure {
  return failureFrom(
    (stdout.trim() || stderr.trim()).slice(-400) || `it ended with exit code ${exitCode} and no output`,
  );
}

interface CommandLine {
  program: string;
  command: string[];
  /** Older releases refuse these before anything is sent, and are then run without them. */
  newerOptions: string[];
  /** They follow `--`, so that a question may start with a dash. */
  operands: string[];
  signal: AbortSignal;
}

export async function askByCommandLine({
  program,
  command,
  newerOptions,
  operands,
  signal,
}: CommandLine): Promise<Reply> {
  // A Windows batch file loses whatever follows a line break in an argument.
  const words = /\.(cmd|bat)$/i.test(program) ? operands.map((operand) => operand.replaceAll("\n", " ")) : operands;
  const run = (options: string[]): ReturnType<typeof runClient> =>
    runClient({ program, args: [...command, ...options, "--", ...words], signal });
  let result = await run(newerOptions);
  if (result.kind === "output" && refusedAnOption(result)) result = await run([]);
  if (result.kind !== "output") return result;
  return readResult(jsonIn(result.stdout)) ?? failureOf(result);
}

function refusedAnOption({ exitCode, stdout, stderr }: Output): boolean {
  return exitCode === 2 && stdout.trim() === "" && /usage:|no such option/i.test(stderr);
}
