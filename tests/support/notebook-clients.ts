import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { tempDir } from "./project";

export const NOTEBOOK_ID = "0a1b2c3d-1111-4222-8333-444455556666";
export const NOTEBOOK_URL = `https://notebooklm.google.com/notebook/${NOTEBOOK_ID}`;

/** What a stand-in does with one question. `hang` starts a child and never answers. */
export interface Scripted {
  stdout?: string;
  stderr?: string;
  exit?: number;
  hang?: boolean;
  /** For an MCP server: the tool's result. */
  result?: object;
}

const json = (data: object, exit = 0): Scripted => ({
  stdout: `${JSON.stringify(data, null, 2)}\n`,
  exit,
  result: data,
});
const references = [{ source_id: "s1", citation_number: 1, cited_text: "Widgets need a flange." }];

/** Replies in the shapes that each client's source gives. */
export const nlm = {
  answer: (answer: string) =>
    json({ answer, conversation_id: "c1", sources_used: ["s1"], citations: { 1: "s1" }, references }),
  error: (error: string, more = {}) => json({ status: "error", error, ...more }, 1),
};
export const notebooklm = {
  answer: (answer: string) => json({ answer, conversation_id: "c1", turn_number: 1, is_follow_up: false, references }),
  error: (code: string, message: string, exit = 1) => json({ error: true, code, message }, exit),
};
export const browserServer = {
  answer: (answer: string) => {
    const sources = [{ marker: "[1]", number: 1, sourceName: "Manual", sourceText: "Widgets need a flange." }];
    return json({ success: true, data: { status: "success", answer, session_id: "tab-1", sources } });
  },
  error: (error: string) => json({ success: false, error }),
};

/**
 * Puts a stand-in for a command-line client in `bin`. It gives `replies` in order, and then the last one again.
 * It refuses the options in `unknownOptions`, as an older release would.
 */
export function standInClient(
  name: "nlm" | "notebooklm",
  replies: Scripted[],
  { bin = tempDir("bin"), unknownOptions = [] as string[] } = {},
) {
  const standIn = prepare({ mode: name, replies, unknownOptions });
  const command = [process.execPath, ...standIn.args].map((word) => `"${word}"`).join(" ");
  if (process.platform === "win32") writeFileSync(join(bin, `${name}.cmd`), `@${command} %*\r\n`);
  else {
    writeFileSync(join(bin, name), `#!/bin/sh\nexec ${command} "$@"\n`);
    chmodSync(join(bin, name), 0o755);
  }
  return { ...standIn, bin };
}

/** A real MCP server over stdio that offers `tool`. `config` is the value for `notebookMcp`. */
export function standInServer(tool: string, replies: Scripted[], { unknownOptions = [] as string[] } = {}) {
  const standIn = prepare({ mode: "mcp", tool, replies, unknownOptions });
  return { ...standIn, config: { command: process.execPath, args: standIn.args, env: { NOTEBOOK_PROFILE: "work" } } };
}

export interface Call {
  /** The argv of a command, or the tool and its arguments. */
  argv?: string[];
  tool?: string;
  input?: Record<string, unknown>;
  question?: string;
  profile?: string;
  pids: number[];
}

function prepare(script: { mode: string; [key: string]: unknown }) {
  const dir = tempDir("stand-in");
  writeFileSync(join(dir, "script.json"), JSON.stringify(script));
  const log = join(dir, "calls.jsonl");
  const calls = (): Call[] =>
    (existsSync(log) ? readFileSync(log, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    args: [program(script.mode === "mcp"), dir],
    calls,
    questions: () => calls().flatMap((call) => call.question ?? []),
  };
}

const built = new Map<boolean, string>();

/** A command leaves out the server's libraries, which take longer to load than Node takes to start. */
function program(isServer: boolean) {
  const known = built.get(isServer);
  // The folder goes with the test file that made it.
  if (known && existsSync(known)) return known;
  const outfile = join(tempDir("stand-in"), "notebook.cjs");
  const entryPoints = [join(__dirname, "notebook-program.ts")];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", packages: isServer ? "bundle" : "external" });
  built.set(isServer, outfile);
  return outfile;
}
