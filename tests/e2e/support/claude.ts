import { setTimeout as sleep } from "node:timers/promises";
import { agentEnv, type Env, type EnvOptions, skipClaudeOnboarding } from "./environment";
import { checkoutDir } from "./locations";
import { runProgram } from "./program";
import { openTerminal } from "./terminal";

export interface ClaudeOptions extends EnvOptions {
  project: { root: string };
  /** The checkout by default. Null loads none, as for a plugin that is installed in `home`. */
  pluginDir?: string | null;
  args?: string[];
  /** Added to the clean environment. */
  env?: Env;
}

// biome-ignore lint/suspicious/noExplicitAny: tests look into records of every shape
export type StreamRecord = Record<string, any>;

/** One headless run of the real Claude Code, with edits and Bash allowed. */
export async function runClaude(options: ClaudeOptions & { prompt: string; signal?: AbortSignal }) {
  const { project, prompt, signal } = options;
  const env = { ...agentEnv(options), ...options.env };
  const args = ["-p", "--output-format", "stream-json", "--verbose", ...commonArgs(options)];
  const { exitCode, stdout, stderr } = await runProgram("claude", args, {
    cwd: project.root,
    env,
    input: prompt,
    signal,
  });
  const lines = stdout.split("\n").slice(0, -1);
  const records: StreamRecord[] = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  const sessionId: string = records.findLast((record) => record.session_id)?.session_id;
  const messages: string[] = records.flatMap((record) =>
    record.type === "system" && typeof record.content === "string" ? [record.content] : [],
  );
  return {
    exitCode,
    stderr,
    records,
    sessionId,
    home: env.HOME,
    /** What hooks and Claude Code itself showed to the user. */
    messages,
    /** The same as one text. */
    shown: messages.join("\n"),
    /** The last thing that Claude said. */
    finalText: String(records.findLast((record) => record.type === "result")?.result ?? ""),
    /** The next prompt of the same conversation, in a new process. */
    resume: (next: string, changes: Partial<ClaudeOptions> = {}) => resumeClaude(next, changes),
  };

  function resumeClaude(next: string, changes: Partial<ClaudeOptions>): Promise<ClaudeRun> {
    const own = (changes.args ?? options.args ?? []).filter((arg) => !arg.startsWith("--resume="));
    return runClaude({
      ...options,
      signal: undefined,
      home: env.HOME,
      ...changes,
      prompt: next,
      args: [...own, `--resume=${sessionId}`],
    });
  }
}

export interface ClaudeRun extends Awaited<ReturnType<typeof runClaude>> {}

/** Claude Code's terminal UI, ready for input. Close it when done. */
export async function openClaude(options: ClaudeOptions & { columns?: number; rows?: number }) {
  const { project, columns, rows } = options;
  const env = { ...agentEnv(options), ...options.env };
  skipClaudeOnboarding(env.HOME, project.root);
  const terminal = openTerminal({ command: ["claude", ...commonArgs(options)], cwd: project.root, env, columns, rows });
  await terminal.waitFor(/shift\+tab to cycle|for shortcuts/).catch(async (error) => {
    await terminal.close();
    throw error;
  });
  return {
    ...terminal,
    home: env.HOME,
    /** Types one line and sends it. */
    async submit(text: string) {
      // Enter counts as part of a paste unless the text has been drawn first.
      const ending = text.trim().split(/\s/).at(-1)?.slice(-20) ?? "";
      terminal.type(text);
      await terminal.waitFor(ending);
      await sleep(300);
      terminal.keys("Enter");
    },
  };
}

function commonArgs({ pluginDir = checkoutDir(), args = [] }: ClaudeOptions): string[] {
  const plugin = pluginDir === null ? [] : ["--plugin-dir", pluginDir];
  return ["--allowedTools", "Bash", "--permission-mode", "acceptEdits", ...plugin, ...args];
}
