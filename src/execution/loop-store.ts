import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { withLock } from "../system/lock";
import { loopsDir, pluginStatePath } from "../system/paths";
import { readStored, setAside, writeStored } from "../system/stored";
import { codeOf, messageOf, RalphError } from "../types/ralph-error";
import { type RalphState, STATE_VERSION, stateSchema } from "../types/state";
import { prepareOwnFiles } from "./own-files";
import { hasValidSeal, sealedContent, sealFor } from "./seal";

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
