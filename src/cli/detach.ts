import { spawn } from "node:child_process";
import { LineSplitter } from "../agents/lines";
import { parseEvent, stamped } from "../runner/events";
import { EXIT_CODES } from "../runner/exit-codes";
import { cancelOnSignals } from "../runner/signals";
import { LIMITS } from "../text/units";
import type { Display } from "./display";

/**
 * Runs this same command again in a session of its own, and shows its events until its first agent is at work.
 * If it ends before that, its message and exit code become this process's.
 */
export function detach(display: Display): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...foregroundArgs(process.argv.slice(1))], {
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  const restoreSignals = cancelOnSignals(() => child.kill());
  child.stderr.on("data", (chunk) => process.stderr.write(chunk));
  let name = "";
  return new Promise<number>((resolve, reject) => {
    child.once("error", reject);
    child.once("close", (code) => resolve(code ?? EXIT_CODES.error));
    const lines = new LineSplitter(LIMITS.eventBytes, (line) => {
      if (child.stdout.destroyed) return;
      const event = parseEvent(line);
      if (event?.type === "started") name = event.name;
      if (event && event.type !== "turn_started") display.show(event);
      if (event?.type !== "turn_started" || event.pid === null || child.killed) return;
      display.show(stamped({ type: "notice", text: describeDetached(name, child.pid) }));
      child.stdout.destroy();
      child.stderr.destroy();
      child.unref();
      resolve(EXIT_CODES.done);
    });
    child.stdout.on("data", (chunk: Buffer) => lines.push(chunk));
  }).finally(restoreSignals);
}

function foregroundArgs(args: string[]): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.map((arg, index) => (arg === "--detach" && index < end ? "--json" : arg));
}

function describeDetached(name: string, pid: number | undefined): string {
  return `Running in the background (pid ${pid}). Follow it with "ralph logs ${name} -f", or end it with "ralph stop ${name}".`;
}
