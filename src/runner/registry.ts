import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { unlessMissing } from "../system/files";
import { killTree } from "../system/kill-tree";
import { userDir } from "../system/paths";
import { processIdentity } from "../system/process-table";
import { readStored, writeStored } from "../system/stored";
import { digest, slugOf } from "../text/text";
import { messageOf } from "../types/ralph-error";

export const REGISTRY_VERSION = 1;
const SLUG_LENGTH = 100;

const processSchema = z.object({ pid: z.int(), identity: z.string() });
export type KnownProcess = z.infer<typeof processSchema>;

const entrySchema = z.extend(processSchema, {
  version: z.literal(REGISTRY_VERSION),
  name: z.string(),
  id: z.string(),
  /** The project folder. */
  root: z.string(),
  startedAt: z.string(),
  lastSeen: z.string(),
  iteration: z.number(),
  maxIterations: z.number(),
  /** The agents at work, so that they can be ended if their runner is killed. */
  agents: z.array(processSchema),
  /** Why the run failed. */
  error: z.nullable(z.string()),
});
export type RegistryEntry = z.infer<typeof entrySchema>;
type Address = Pick<RegistryEntry, "root" | "name">;

const FORMAT = { schema: entrySchema, version: REGISTRY_VERSION };

const registryDir = (): string => join(userDir(), "registry");

/** The digest keeps apart folders that have the same slug, such as `a/b` and `a-b`. */
function entryPath({ root, name }: Address): string {
  const slug = `${slugOf(root, root.length).slice(-SLUG_LENGTH)}-${digest(root).slice(0, 8)}`;
  return join(registryDir(), `--${slug}--${name}.json`);
}

export function writeEntry(entry: RegistryEntry): void {
  writeStored(entryPath(entry), entry, { durable: false });
}

export function removeEntry(address: Address): void {
  rmSync(entryPath(address), { force: true });
}

/** The runs in every folder, the latest first, and a message for each file that cannot be read. */
export function readRegistry(): { entries: RegistryEntry[]; problems: string[] } {
  const names = unlessMissing(() => readdirSync(registryDir())) ?? [];
  const entries: RegistryEntry[] = [];
  const problems: string[] = [];
  for (const name of names.filter((name) => name.endsWith(".json"))) {
    try {
      const entry = readStored(join(registryDir(), name), FORMAT);
      if (entry) entries.push(entry);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { entries: entries.sort((a, b) => b.lastSeen.localeCompare(a.lastSeen)), problems };
}

/** False for a pid that has since been given to another process. */
export function isAlive({ pid, identity }: KnownProcess): boolean {
  return processIdentity(pid) === identity;
}

/**
 * Clears what a dead run has left in the registry, its agents included. False when it has left nothing.
 * A run whose folder is gone can be cleared from anywhere.
 */
export async function forgetDeadRun({ root, name }: Address): Promise<boolean> {
  const entry = readRegistry().entries.find(
    (entry) => entry.name === name && (entry.root === root || !existsSync(entry.root)) && !isAlive(entry),
  );
  if (!entry) return false;
  await endLeftoverAgents(entry.root);
  removeEntry(entry);
  return true;
}

/** Ends the agents that killed runners have left at work in this project. Gives a notice for each. */
export async function endLeftoverAgents(root: string): Promise<string[]> {
  const leftovers = readRegistry()
    .entries.filter((entry) => entry.root === root && !isAlive(entry))
    .flatMap(({ agents }) => agents.filter(isAlive));
  await Promise.all(leftovers.map(({ pid }) => killTree(pid)));
  return leftovers.map(({ pid }) => `Ended an agent that was left over from before (pid ${pid}).`);
}
