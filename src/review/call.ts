import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AGENTS } from "../agents";
import type { AgentEvent, AgentRequest, AgentResult } from "../agents/agent";
import { commandLaunch } from "../agents/command";
import { asObject } from "../agents/json";
import { type Launch, startSession } from "../agents/session";
import type { Reviewer } from "../core/reviewer";
import { modelArgs, READ_ONLY, type Setting, withoutSafeMode } from "./read-only";

export interface Call extends Pick<AgentRequest, "prompt" | "cwd" | "env" | "signal">, Pick<Setting, "readable"> {}

/** Asks a reviewer once, in a new process with an empty context. Its reply is the `finalMessage`. */
export async function callReviewer(reviewer: Reviewer, call: Call): Promise<AgentResult> {
  const scratch = mkdtempSync(join(tmpdir(), "ralph-review-"));
  let structured: unknown;
  // Claude Code gives a reply that fits the schema beside its text.
  const onEvent = (event: AgentEvent): void => {
    if (event.type === "record") structured = asObject(event.record).structured_output ?? structured;
  };
  const { env = process.env } = call;
  const run = (launch: Launch, moreEnv: NodeJS.ProcessEnv = {}): Promise<AgentResult> => {
    const request = { ...call, env: { ...env, ...moreEnv }, args: [], checks: [], onEvent };
    return startSession({ ...launch, diesWithParent: true }, request).result;
  };
  try {
    const launch = await launchOf(reviewer, { ...call, env, scratch });
    const first = await run(launch);
    const older = first.kind === "crashed" && withoutSafeMode(launch, first.stderr);
    const result = older ? await run(older.launch, older.env) : first;
    return result.kind === "finished" && structured ? { ...result, finalMessage: JSON.stringify(structured) } : result;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function launchOf(reviewer: Reviewer, setting: Setting): Promise<Launch> {
  if ("command" in reviewer) return commandLaunch(reviewer.command, "review");
  const { agent, model, agentArgs } = reviewer;
  const { name, program, install } = AGENTS[agent];
  const { args, reader } = READ_ONLY[agent];
  return { name, program, install, reader, args: [...(await args(setting)), ...modelArgs(agent, agentArgs, model)] };
}
