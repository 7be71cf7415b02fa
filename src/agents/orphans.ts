import { readFileSync } from "node:fs";
import { killTree } from "../system/kill-tree";
import { listProcesses, type ProcessRow } from "../system/process-table";

const LOOK_EVERY_MS = 1000;

/**
 * Agents run each command in a process group of its own, which cannot be traced to an agent that has died.
 * So its descendants are noted while it lives. The function returned ends those that are still there.
 */
export function watchForOrphans(pid: number, until: AbortSignal): () => Promise<void> {
  let known: ProcessRow[] = [];
  const timer = setInterval(() => {
    const table = listProcesses();
    const agent = table.find((row) => row.pid === pid);
    if (agent) known = treeFrom(agent, table);
  }, LOOK_EVERY_MS);
  until.addEventListener("abort", () => clearInterval(timer));

  return async () => {
    if (known.length === 0) return;
    const startOf = new Map(known.map((row) => [row.pid, row.started]));
    const orphans = listProcesses().filter((row) => startOf.get(row.pid) === row.started);
    await Promise.all([...new Set(orphans.map((row) => row.group))].map((group) => killTree(group)));
  };
}

/**
 * Ends what an agent's commands left behind with `&`: processes that carry the turn's mark, in a group whose shell
 * has gone. One that made a group of its own, as `ralph run --detach` does, is meant to live on. Linux only.
 */
export async function endStrays(mark: string): Promise<void> {
  const table = listProcesses();
  const living = new Set(table.map(({ pid }) => pid));
  const strays = table.filter(({ pid, group }) => group > 1 && !living.has(group) && carries(pid, mark));
  await Promise.all([...new Set(strays.map(({ group }) => group))].map((group) => killTree(group)));
}

function carries(pid: number, mark: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/environ`).includes(mark);
  } catch {
    return false; // It has ended, or is another user's.
  }
}

function treeFrom(root: ProcessRow, table: ProcessRow[]): ProcessRow[] {
  const tree = new Set([root]);
  for (const { pid } of tree) for (const row of table) if (row.parent === pid) tree.add(row);
  return [...tree];
}
