import { spawn, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { listProcesses, type ProcessRow } from "./process-table";

/**
 * Ends a process that was spawned detached, its process group, and descendants that made groups of their own.
 * They get `graceMs` to obey SIGTERM. Resolves once they have been killed.
 */
export async function killTree(pid: number, { graceMs = 1000 } = {}): Promise<void> {
  if (!Number.isInteger(pid) || pid <= 1) return;
  if (process.platform === "win32") {
    spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
    return;
  }
  // Listed before any signal: a child whose parent has died can no longer be traced to it.
  let members = treeOf(pid, []);
  signalAll(pid, members, "SIGTERM");
  const deadline = Date.now() + graceMs;
  while (members.length > 0 && Date.now() < deadline) {
    await sleep(25);
    members = treeOf(pid, members);
  }
  if (members.length > 0) signalAll(pid, members, "SIGKILL");
}

/** `read` fails when its pipe closes with no line sent, which the system sees to however this process dies. */
const WATCHDOG = 'read -r line || { kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"; }';

/** Has a small shell end the process group if this process dies first. Returns the way to call it off. */
export function killGroupIfOrphaned(leader: number): () => void {
  if (process.platform === "win32") return () => {};
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "ralph-watchdog", String(leader)], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // It is a safety net: the program runs just as well without one.
  watchdog.on("error", () => {}).unref();
  watchdog.stdin?.on("error", () => {});
  return () => watchdog.stdin?.end("\n");
}

export function groupIsAlive(pid: number): boolean {
  return process.platform !== "win32" && send(-pid, 0);
}

function treeOf(leader: number, known: ProcessRow[]): ProcessRow[] {
  const table = listProcesses();
  const startOf = new Map(known.map((row) => [row.pid, row.started]));
  const members = new Set(table.filter((row) => row.group === leader || startOf.get(row.pid) === row.started));
  // A Set visits what is added while it is walked.
  for (const member of members) {
    for (const row of table) if (row.parent === member.pid) members.add(row);
  }
  return [...members].filter((row) => row.pid !== process.pid);
}

function signalAll(leader: number, members: ProcessRow[], signal: NodeJS.Signals): void {
  send(-leader, signal);
  for (const row of members) if (row.group !== leader) send(row.pid, signal);
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false; // It has gone already.
  }
}
