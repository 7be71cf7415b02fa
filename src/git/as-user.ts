import { runProcess } from "../system/run-process";
import { plainText } from "../text/text";
import type { GitCall } from "./call";
import { gitEnvironment, notStarted } from "./client";
import { fallbackIdentity } from "./identity";

const OUTPUT_BYTES = 256 * 1024;

export interface UserCall extends Pick<GitCall, "cwd" | "args" | "index"> {
  input?: string;
  signal?: AbortSignal;
}

/**
 * Runs a git command that moves a branch, with the user's hooks, identity and signing. A hook can be a whole test
 * suite, so it is run like a check: its output is bounded, and an abort ends every process that it started.
 */
export async function gitAsUser(call: UserCall): Promise<{ ok: boolean; output: string }> {
  let tail = Buffer.alloc(0);
  const outcome = await runProcess({
    program: "git",
    args: [...(await fallbackIdentity(call.cwd)), ...call.args],
    cwd: call.cwd,
    env: gitEnvironment(call.index),
    input: call.input,
    signal: call.signal,
    onOutput: (chunk) => {
      tail = Buffer.concat([tail, chunk]).subarray(-OUTPUT_BYTES);
    },
  });
  if (outcome.kind === "not_started") throw notStarted(call, outcome.error);
  if (outcome.kind !== "exited") return { ok: false, output: `git ${call.args[0]} was interrupted.` };
  if (outcome.exitCode === 0) return { ok: true, output: "" };
  const silent = `git ${call.args[0]} failed and printed nothing. A hook may have refused it.`;
  return { ok: false, output: plainText(tail.toString()).trim() || silent };
}
