import { findProgram } from "../../system/programs";
import type { Client } from "./client";
import { askByCommandLine } from "./run-client";

/** The command of the Python package notebooklm-mcp-cli. */
export function findNlm(): Client | null {
  const program = findProgram("nlm");
  if (!program) return null;
  return {
    name: "nlm",
    signIn: "run `nlm login`",
    ask: ({ notebook, text, timeoutMs }, signal) =>
      askByCommandLine({
        program,
        command: ["notebook", "query", "--json", "--timeout", String(Math.ceil(timeoutMs / 1000))],
        // Keeps the question out of the user's own chat, and deletes nothing.
        newerOptions: ["--new-conversation"],
        operands: [notebook.id, text],
        signal,
      }),
  };
}
