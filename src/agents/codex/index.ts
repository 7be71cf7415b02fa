import type { AgentRequest } from "../agent";
import { hasOption, programAgent } from "../program-agent";
import { CodexReader, NAME } from "./reader";

const SANDBOX_OPTIONS = ["-s", "--sandbox", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo"];
/** Left to itself, Codex may not write, and still reports success. */
const SANDBOX = ["--sandbox", "workspace-write", "-c", 'approval_policy="never"'];

function args({ args: own }: AgentRequest): string[] {
  // Codex refuses an option that is given twice.
  const choosesSandbox = hasOption(own, ...SANDBOX_OPTIONS) || own.some((arg) => arg.startsWith("sandbox_mode="));
  const outsideGit = hasOption(own, "--skip-git-repo-check") ? [] : ["--skip-git-repo-check"];
  return ["exec", "--json", ...(choosesSandbox ? [] : SANDBOX), ...outsideGit, "-", ...own];
}

export const codex = programAgent({
  name: NAME,
  reportsCost: false,
  program: "codex",
  install: "Install it with `npm install -g @openai/codex`.",
  args,
  reader: (link) => new CodexReader(link),
});
