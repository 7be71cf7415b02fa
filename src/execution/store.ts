import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { locateRepository } from "../git/repository";
import { loopsDir, pluginStatePath, unlessMissing, userDir, writeAtomic } from "../system/files";
import { readStored, setAside, withLock, writeStored } from "../system/stored";
import { codeOf, messageOf, RalphError } from "../types/ralph-error";
import { type RalphState, STATE_VERSION, stateSchema } from "../types/state";
import { prepareOwnFiles } from "./files";

const STATE_FORMAT = { schema: stateSchema, version: STATE_VERSION };

/** One loop's state file. Every write is locked and atomic. */
export class LoopStore {
  /** The project whose `.msw` holds the loop. */
  readonly root: string;
  readonly statePath: string;

  private constructor(root: string, statePath: string) {
    this.root = root;
    this.statePath = statePath;
  }

  /** The project's `/ralph-loop`. */
  static forPlugin(root: string): LoopStore {
    return new LoopStore(root, pluginStatePath(root));
  }

  /** `folder` is a loop's name, or a path below `.msw/loops` for a task of a plan. */
  static inFolder(root: string, folder: string): LoopStore {
    return new LoopStore(root, join(loopsDir(root), folder, "state.json"));
  }

  /** Where the loop's records and logs are. */
  dirOf(state: Pick<RalphState, "name">): string {
    return this.statePath === pluginStatePath(this.root)
      ? join(loopsDir(this.root), state.name)
      : dirname(this.statePath);
  }

  /** Null when there is no file. Throws `corrupt_state` or `newer_version`. */
  load(): RalphState | null {
    return this.read(() => "Repair it, or start a new loop.");
  }

  /** The state of a loop that must exist. */
  require(): RalphState {
    const state = this.load();
    if (state) return state;
    throw new RalphError("not_found", `${this.statePath} is gone, so the loop cannot go on. Start a new one.`);
  }

  /** Like `load`, but moves an unreadable file away before it throws, so that the next attempt starts clean. */
  loadOrSetAside(): RalphState | null {
    return this.read(() => `It was kept as ${setAside(this.statePath)}.`);
  }

  private read(whenCorrupt: () => string): RalphState | null {
    try {
      return readStored(this.statePath, STATE_FORMAT);
    } catch (error) {
      if (codeOf(error) !== "corrupt_state") throw error;
      throw new RalphError("corrupt_state", `${messageOf(error)} ${whenCorrupt()}`);
    }
  }

  /** Whether the file holds a loop that may run. It writes nothing, so it answers on a full disk too. */
  canResume(): boolean {
    try {
      const state = this.load();
      return state !== null && this.isTrusted(state);
    } catch {
      return false;
    }
  }

  /** Writes a new loop in place of whatever was there. */
  create(state: RalphState): RalphState {
    prepareOwnFiles(this.root);
    const sealed = { ...state, seal: sealFor(this.root, state) };
    withLock(this.statePath, () => writeStored(this.statePath, sealed));
    return sealed;
  }

  /** Applies `change` to the state as it is now. Null when there is no file. Return the same object to write nothing. */
  update(change: (current: RalphState) => RalphState): RalphState | null {
    if (!existsSync(this.statePath)) return null;
    return withLock(this.statePath, () => {
      const current = this.load();
      if (!current) return null;
      let next = change(current);
      if (next === current) return current;
      if (sealedContent(next) !== sealedContent(current) && this.isTrusted(current)) {
        next = { ...next, seal: sealFor(this.root, next) };
      }
      writeStored(this.statePath, next);
      return next;
    });
  }

  /** Like `update`, for a loop that must exist. */
  change(change: (current: RalphState) => RalphState): RalphState {
    return this.update(change) ?? this.require();
  }

  isTrusted(state: RalphState): boolean {
    return hasValidSeal(this.root, state);
  }

  /** Call before running anything that a loaded state names. */
  assertTrusted(state: RalphState): void {
    if (this.isTrusted(state)) return;
    const cause = "was not started in this checkout, or its commands were edited";
    throw new RalphError(
      "untrusted_state",
      `The loop in ${this.statePath} ${cause}, so it will not run. Start a new one.`,
    );
  }
}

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
