// The process behind the stand-ins of notebook-clients.ts. Its first argument is the folder that holds its script.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Call, Scripted } from "./notebook-clients";

const [dir = "", ...argv] = process.argv.slice(2);
const script: { mode: string; tool: string; replies: Scripted[]; unknownOptions: string[] } = JSON.parse(
  readFileSync(join(dir, "script.json"), "utf8"),
);
const log = join(dir, "calls.jsonl");

function record(call: Omit<Call, "pids">, children: number[] = []) {
  const entry = { ...call, profile: process.env.NOTEBOOK_PROFILE, pids: [process.pid, ...children] };
  appendFileSync(log, `${JSON.stringify(entry)}\n`);
}

async function take(call: Omit<Call, "pids">) {
  const earlier = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
  const asked = earlier.filter((line) => JSON.parse(line).question !== undefined).length;
  const reply = script.replies[Math.min(asked, script.replies.length - 1)] ?? {};
  if (!reply.hang) {
    record(call);
    return reply;
  }
  // Like the browser that a real client may start, it has a process group of its own.
  const child = spawn(process.execPath, ["-e", "setTimeout(() => {}, 300000)"], { detached: true, stdio: "inherit" });
  record(call, [child.pid ?? 0]);
  return new Promise<never>(() => {});
}

/** As strict as the real parsers: an unknown option or a wrong count of operands is a usage error. */
function readQuestion() {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  const isNlm = script.mode === "nlm";
  const own = isNlm ? { "new-conversation": flag } : { notebook: { ...text, short: "n" } };
  const known = Object.entries({ json: flag, timeout: text, ...own }).filter(
    ([name]) => !script.unknownOptions.includes(name),
  );
  const { positionals } = parseArgs({ args: argv, options: Object.fromEntries(known), allowPositionals: true });
  const command = isNlm ? /^notebook query [0-9a-f-]{36}$/ : /^ask$/;
  if (!command.test(positionals.slice(0, -1).join(" "))) throw new Error("Wrong arguments");
  return positionals.at(-1);
}

async function commandLine() {
  let question: string | undefined;
  try {
    question = readQuestion();
  } catch (error) {
    console.error(`Usage: ${script.mode} [OPTIONS]\n${error}`);
    process.exit(2);
  }
  const reply = await take({ argv, question });
  process.stderr.write(reply.stderr ?? "");
  process.stdout.write(reply.stdout ?? "");
  process.exitCode = reply.exit ?? 0;
}

async function server() {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const z = await import("zod/mini");
  const inBrowser = script.tool === "ask_question";
  const parameters = inBrowser
    ? { question: z.string(), notebook_url: z.string(), source_format: z.string(), browser_options: z.unknown() }
    : script.tool === "chat_ask"
      ? { notebook: z.string(), question: z.string() }
      : { notebook_id: z.string(), query: z.string(), timeout: z.number(), new_conversation: z.boolean() };
  const known = Object.entries(parameters).filter(([name]) => !script.unknownOptions.includes(name));
  const inputSchema = z.strictObject(Object.fromEntries(known));
  const mcp = new McpServer({ name: "stand-in", version: "1" });
  mcp.registerTool(script.tool, { inputSchema }, async (input: Record<string, unknown>) => {
    const reply = await take({ tool: script.tool, input, question: String(input.query ?? input.question) });
    if (reply.stderr && reply.exit) {
      console.error(reply.stderr);
      process.exit(reply.exit);
    }
    if (!reply.result) throw new Error(reply.stderr);
    const content = [{ type: "text" as const, text: JSON.stringify(reply.result) }];
    return inBrowser ? { content } : { content, structuredContent: { ...reply.result } };
  });
  mcp.registerTool("close_session", { inputSchema: { session_id: z.string() } }, (input) => {
    record({ tool: "close_session", input });
    return { content: [{ type: "text", text: '{"success":true}' }] };
  });
  console.error("Server starting; authentication state loaded");
  await mcp.connect(new StdioServerTransport());
}

void (script.mode === "mcp" ? server() : commandLine());
