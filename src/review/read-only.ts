import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ClaudeReader } from "../agents/claude";
import { CodexReader } from "../agents/codex";
import { asObjects, asText } from "../agents/json";
import { PiReader } from "../agents/pi";
import type { Launch } from "../agents/session";
import { SECRET_GLOBS } from "../git/file-kinds";
import { runProcess } from "../system/run-process";
import type { LoopSettings } from "../types/settings";
import { replyJsonSchema } from "./reply";

/** What a call needs beside the prompt. */
export interface Setting {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Outside `cwd` or ignored by git, and the reviewer may read it too. */
  readable: string;
  /** An empty folder for the files that a call needs. */
  scratch: string;
  signal: AbortSignal;
}

interface ReadOnlyAgent extends Pick<Launch, "reader"> {
  args(setting: Setting): Promise<string[]> | string[];
  /** Which of the user's arguments for the agent choose its model and provider, each with the word after it. */
  choosesModel(option: string, value: string): boolean;
}

/** How each agent is started so that it can read the project, and cannot write, run hooks or see secret files. */
export const READ_ONLY: Record<LoopSettings["agent"], ReadOnlyAgent> = {
  claude: {
    args: claudeArgs,
    choosesModel: (option) => ["--model", "--fallback-model", "--effort", "--settings"].includes(option),
    reader: (link) => new ClaudeReader(link),
  },
  pi: {
    args: piArgs,
    choosesModel: (option) => ["--provider", "--model", "--thinking", "--api-key"].includes(option),
    reader: (link) => new PiReader(link),
  },
  codex: {
    args: codexArgs,
    choosesModel: (option, value) =>
      ["-m", "--model", "-p", "--profile", "--oss", "--local-provider"].includes(option) ||
      (["-c", "--config"].includes(option) && value.startsWith("model")),
    reader: (link) => new CodexReader(link),
  },
};

/** The arguments that give the reviewer the model that does the work, or `model` in its place. None of them widens its rights. */
export function modelArgs(agent: LoopSettings["agent"], agentArgs: string[], model: string | null): string[] {
  const kept = agentArgs.flatMap((word, at) => {
    const [, option = word, joined] = /^(--[\w-]+)=(.*)$/s.exec(word) ?? [];
    const next = agentArgs[at + 1] ?? "-";
    const isReplaced = model !== null && ["-m", "--model"].includes(option);
    if (isReplaced || !READ_ONLY[agent].choosesModel(option, joined ?? next)) return [];
    return joined !== undefined || next.startsWith("-") ? [word] : [word, next];
  });
  return model === null ? kept : [...kept, "--model", model];
}

function claudeArgs({ readable }: Setting): string[] {
  // One Read rule hides a file from Grep and Glob too.
  const hidden = [...SECRET_GLOBS, ".git/**"].map((glob) => `Read(**/${glob})`);
  return [
    ...["--tools", "Read,Grep,Glob", "--disallowedTools", ...hidden, "--add-dir", readable],
    ...["--permission-mode", "dontAsk", "--safe-mode", "--no-session-persistence"],
    ...["--json-schema", JSON.stringify(replyJsonSchema({ strict: false }))],
    ...["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
  ];
}

/** For a Claude Code that has refused `--safe-mode`, as 2.1.163 does. Null after any other failure. */
export function withoutSafeMode(launch: Launch, stderr: string): { launch: Launch; env: NodeJS.ProcessEnv } | null {
  if (!launch.args.includes("--safe-mode") || !stderr.includes("unknown option '--safe-mode'")) return null;
  const instead = ["--strict-mcp-config", "--disable-slash-commands", "--settings", '{"disableAllHooks":true}'];
  const args = [...launch.args.filter((arg) => arg !== "--safe-mode"), ...instead];
  return { launch: { ...launch, args }, env: { CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1" } };
}

function piArgs({ cwd, readable, scratch }: Setting): string[] {
  const extension = join(scratch, "read-only.js");
  writeFileSync(extension, piExtension([cwd, readable]));
  return [
    ...["--mode", "rpc", "--no-session", "--tools", "read,grep,find,ls", "--extension", extension],
    ...["--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"],
  ];
}

/** pi has no permissions of its own: its tools read any path, and its grep searches hidden files. */
function piExtension(folders: string[]): string {
  const names = SECRET_GLOBS.map((glob) => glob.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|");
  return String.raw`import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, relative, resolve } from "node:path";

const folders = ${JSON.stringify(folders)}.map((folder) => realpathSync(folder));
const hidden = new RegExp(${JSON.stringify(`(^|/)(${names}|\\.git(/.*)?)$`)}, "i");

function mayRead(given) {
  try {
    const path = realpathSync(resolve(given.replace(/^@/, "").replace(/^~(?=$|\/)/, homedir())));
    const ways = folders.map((folder) => relative(folder, path).replaceAll("\\", "/"));
    return ways.some((way) => !/^\.\.(\/|$)/.test(way) && !isAbsolute(way) && !hidden.test(way));
  } catch {
    return false;
  }
}

export default function (pi) {
  pi.on("tool_call", ({ input }) => {
    if (!mayRead(input.path || ".")) return { block: true, reason: "That path is missing, secret or outside the project." };
  });
  pi.on("tool_result", ({ toolName, content }) => {
    if (toolName !== "grep") return;
    const isShown = (line) => ![...line.matchAll(/[:-]\d+[:-] /g)].some(({ index }) => hidden.test(line.slice(0, index)));
    return { content: content.map((part) => ({ ...part, text: part.text?.split("\n").filter(isShown).join("\n") })) };
  });
}
`;
}

async function codexArgs(setting: Setting): Promise<string[]> {
  const schema = join(setting.scratch, "reply.schema.json");
  writeFileSync(schema, JSON.stringify(replyJsonSchema({ strict: true })));
  const table = (keys: string[], value: string): string =>
    `{${keys.map((key) => `${JSON.stringify(key)}=${value}`).join(",")}}`;
  const secrets = table(
    SECRET_GLOBS.map((glob) => `**/${glob}`),
    '"none"',
  );
  // `--sandbox read-only` would put the profile out of force, and with it the rule on secret files.
  const config = [
    'sandbox_mode="read-only"',
    'default_permissions="ralph-review"',
    `permissions.ralph-review.filesystem={":root"="read",":project_roots"=${secrets}}`,
    'approval_policy="never"',
    'shell_environment_policy.inherit="core"',
    'web_search="disabled"',
    "project_doc_max_bytes=0",
    "notify=[]",
    ...["hooks", "plugins", "apps", "multi_agent"].map((feature) => `features.${feature}=false`),
    `mcp_servers=${table(await codexServers(setting), "{enabled=false}")}`,
  ];
  const fixed = ["exec", "--json", "--ephemeral", "--ignore-rules", "--skip-git-repo-check"];
  return [...fixed, ...config.flatMap((entry) => ["-c", entry]), "--output-schema", schema, "-"];
}

/** An MCP server runs outside the sandbox, and Codex can only turn one off by its name. */
async function codexServers({ cwd, env, signal }: Setting): Promise<string[]> {
  const chunks: Buffer[] = [];
  await runProcess({
    program: "codex",
    args: ["mcp", "list", "--json", "-c", "features.plugins=false"],
    ...{ cwd, env, signal },
    onOutput: (chunk, stream) => stream === "stdout" && chunks.push(chunk),
  });
  try {
    return asObjects(JSON.parse(Buffer.concat(chunks).toString())).map(({ name }) => asText(name));
  } catch {
    // Codex is missing or its config is broken, which the call itself reports.
    return [];
  }
}
