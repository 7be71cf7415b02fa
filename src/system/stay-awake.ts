import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { findProgram } from "./programs";

/** Each keeps the machine awake for as long as the command after it runs. */
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["caffeinate", "-i", "-s"],
  linux: ["systemd-inhibit", "--what=idle:sleep", "--who=ralph", "--why=A loop is at work"],
};

/** Keeps the machine from sleeping, where the system offers that. Returns the way to let it sleep again. */
export function stayAwake(): () => void {
  const [name, ...args] = INHIBITORS[process.platform] ?? [];
  const program = name && findProgram(name);
  if (!program || lacksItsService(program)) return () => {};
  // `cat` ends when its pipe closes, which the system sees to however this process dies.
  const child = spawn(program, [...args, "cat"], { cwd: "/", detached: true, stdio: ["pipe", "ignore", "ignore"] });
  // A system may refuse, as it can over ssh. The run goes on just as well for as long as the machine does.
  child.on("error", () => {}).unref();
  child.stdin?.on("error", () => {});
  return () => child.stdin?.destroy();
}

/** Containers and WSL have the system's copy of systemd's programs, and no systemd running. */
function lacksItsService(program: string): boolean {
  return /^(\/usr)?\/s?bin\/systemd-/.test(program) && !existsSync("/run/systemd/system");
}
