import { simpleGit } from "simple-git";
import type { GitResult, GitRunner } from "./call";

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

function clientFor(call: Parameters<GitRunner>[0], seen: Seen): ReturnType<typeof simpleGit> {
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
