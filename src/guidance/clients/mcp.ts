import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { findProgram } from "../../system/programs";
import type { LoopSettings, McpServer } from "../../types/settings";
import type { Client, Question, Reply } from "./client";
import { jsonIn } from "./replies";
import { failureOf, runClient } from "./run-client";

/** What `mcp-main.ts` reads from stdin. It prints a Reply. */
export interface McpRequest {
  server: McpServer;
  question: Question;
}

/** The server that the user's config names. The SDK is slow to load, so it runs in a process of its own. */
export function findMcpServer({ notebookMcp }: LoopSettings): Client | null {
  const command = notebookMcp && locate(notebookMcp);
  if (!command) return null;
  return {
    name: `the MCP server ${basename(notebookMcp.command)}`,
    signIn: "follow that server's instructions",
    async ask(question, signal) {
      const request: McpRequest = { server: { ...notebookMcp, command }, question };
      const input = JSON.stringify(request);
      const result = await runClient({ program: process.execPath, args: [bundlePath()], input, signal });
      if (result.kind !== "output") return result;
      return (jsonIn(result.stdout) as Reply | null) ?? failureOf(result);
    },
  };
}

function locate({ command, env }: McpServer): string | null {
  const path = resolve(homedir(), command.replace(/^~[\\/]/, ""));
  if (/[\\/]/.test(command)) return existsSync(path) ? path : null;
  // On Windows the name may have its ending already, which the search would add again.
  const name = process.platform === "win32" ? command.replace(/\.(exe|cmd|bat)$/i, "") : command;
  return findProgram(name, { ...process.env, ...env });
}

/** Beside the bundle that this code is in, or in dist/ when it runs from source. */
function bundlePath(): string {
  return __filename.endsWith(".ts") ? join(__dirname, "../../../dist/mcp.js") : join(__dirname, "mcp.js");
}
