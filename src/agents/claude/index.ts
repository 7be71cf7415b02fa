import type { AgentRequest } from "../agent";
import { hasOption, programAgent } from "../program-agent";
import { argsAllowing } from "./permissions";
import { ClaudeReader, NAME } from "./reader";

const STREAMS = ["--input-format", "stream-json", "--output-format", "stream-json", "--replay-user-messages"];

function args({ args: own, checks, logsDir }: AgentRequest): string[] {
  const choosesMode = hasOption(own, "--permission-mode", "--dangerously-skip-permissions");
  const mode = choosesMode ? [] : ["--permission-mode", "acceptEdits"];
  const logs = logsDir === undefined ? [] : ["--add-dir", logsDir];
  // --allowedTools and --add-dir take every word up to the next option, so they do not come last.
  return [...argsAllowing(checks), ...logs, "--print", "--verbose", ...STREAMS, ...mode, ...own];
}

export const claude = programAgent({
  name: NAME,
  reportsCost: true,
  program: "claude",
  install: "Install it with `npm install -g @anthropic-ai/claude-code`.",
  args,
  reader: (link) => new ClaudeReader(link),
});
