import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { locateRepository } from "../git/locate";
import { unlessMissing, writeAtomic } from "../system/files";
import { withLock } from "../system/lock";
import { userDir } from "../system/paths";
import type { RalphState } from "../types/state";

// A state file names commands, and may have come with a clone or been edited by the agent. So it is sealed with a
// key that no clone carries: one in the git folder or, outside git, in the user's home.

/** Slow to load, and most tool calls check no seal. */
const crypto = (): typeof import("node:crypto") => require("node:crypto");

/**
 * Everything in a state that runs a program, or chooses a file to read or a place to send it. Any change to this text
 * voids the seals of stored loops, so add a new setting only where it is set.
 */
export function sealedContent({ id, checks, workDir, settings }: RalphState): string {
  const { onEnd, setup, agentCommand, agentArgs, notebookMcp, notebookUrl, promptFile, docs } = settings;
  const commands = [checks.map((check) => check.command), settings.checks, onEnd, setup, agentCommand, agentArgs];
  return JSON.stringify([id, workDir, commands, notebookMcp, notebookUrl, promptFile, docs]);
}

export function sealFor(root: string, state: RalphState): string {
  const [place] = keyPlaces(root);
  const key = readKey(place.path) ?? withLock(place.path, () => readKey(place.path) ?? createKey(place.path));
  return sign(key, place.scope, state);
}

export function hasValidSeal(root: string, state: RalphState): boolean {
  return keyPlaces(root).some(({ path, scope }) => {
    const key = readKey(path);
    return key !== null && sign(key, scope, state) === state.seal;
  });
}

interface KeyPlace {
  path: string;
  scope: () => string;
}

/** The home key stays valid in a repository, since the agent may run `git init` mid-loop. */
function keyPlaces(root: string): [KeyPlace, ...KeyPlace[]] {
  const home = { path: join(userDir(), "key"), scope: () => realpathSync(root) };
  const repository = locateRepository(root);
  return repository ? [{ path: join(repository.gitDir, "ralph", "key"), scope: () => "" }, home] : [home];
}

function sign(key: string, scope: () => string, state: RalphState): string {
  return crypto().createHmac("sha256", key).update(scope()).update(sealedContent(state)).digest("hex");
}

function readKey(path: string): string | null {
  return unlessMissing(() => readFileSync(path, "utf8").trim()) || null;
}

function createKey(path: string): string {
  const key = crypto().randomBytes(32).toString("hex");
  writeAtomic(path, `${key}\n`, { mode: 0o600 });
  return key;
}
