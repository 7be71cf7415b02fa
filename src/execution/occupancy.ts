import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { ended, isStale } from "../core/lifecycle";
import { commandFor } from "../core/next-steps";
import { loopsDir, projectDataDir } from "../system/files";
import { setAside, withLock, writeStored } from "../system/stored";
import { oneLine } from "../text/text";
import { codeOf, messageOf, RalphError } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { type FoundLoop, hasLiveProcess, isWindingUp, listLoops } from "./catalog";
import { prepareOwnFiles } from "./files";
import { LoopStore } from "./store";

/** Runs `work` unless another loop is using the same work tree or the same name. Of two at once, one wins. */
export function withWorkTree<T>(store: LoopStore, state: RalphState, work: () => T): T {
  prepareOwnFiles(store.root);
  return withLock(join(projectDataDir(store.root), "start"), () => {
    const { loops } = listLoops(store.root);
    if (loops.some((other) => other.store.statePath === store.statePath && isWindingUp(other.state))) {
      const cause = "has ended, but its process is still finishing, perhaps with --on-end";
      throw new RalphError("already_running", `The loop "${state.name}" ${cause}. Try again in a moment.`);
    }
    const rival = loops.find((other) => standsInTheWay(other, { store, state }));
    if (!rival) return work();
    const where =
      rival.state.driver === "plugin" ? `in conversation ${rival.state.sessionId}` : `as "${rival.state.name}"`;
    const task = oneLine(rival.state.prompt, 80);
    const ways = `See it with ${commandFor(rival.state, "status")}, or end it with ${commandFor(rival.state, "stop")}.`;
    const beside = state.driver === "runner" ? " To run beside it, use --worktree and another --name." : "";
    throw new RalphError("already_running", `A loop is already active here, ${where}: "${task}". ${ways}${beside}`);
  });
}

function standsInTheWay(other: FoundLoop, mine: FoundLoop): boolean {
  const { state } = other;
  if (!state.active) return false;
  if (state.driver === "plugin") {
    const ours =
      mine.state.driver === "plugin" && (state.sessionId === null || state.sessionId === mine.state.sessionId);
    // A held loop keeps its state file from other conversations, but leaves the work tree to other drivers.
    const occupies = mine.state.driver === "plugin" || (state.hold === null && mine.state.workDir === null);
    return (
      occupies && !ours && state.id !== mine.state.id && !isStale(state, Date.now()) && other.store.isTrusted(state)
    );
  }
  const ownPlan = state.driver === "plan" && mine.state.id.startsWith(`${state.id}-`);
  const collides = other.store.statePath === mine.store.statePath || state.workDir === mine.state.workDir;
  const ownLoop = state.id === mine.state.id && state.process?.pid === process.pid;
  return collides && !ownPlan && !ownLoop && hasLiveProcess(state);
}

/** Writes a new loop's state, and keeps the one that it replaces under that one's id. Gives notices for the user. */
export function claimLoop(store: LoopStore, state: RalphState): { state: RalphState; notices: string[] } {
  return withWorkTree(store, state, () => {
    const notices = retire(store);
    return { state: store.create(state), notices };
  });
}

/** The records of a run that has lost its state would pass for those of the next run of that name. */
function setRecordsAside({ root, statePath }: LoopStore): string[] {
  const dir = dirname(statePath);
  return dirname(dir) === loopsDir(root) && existsSync(join(dir, "iterations"))
    ? [`The earlier loop's folder is now ${setAside(dir)}.`]
    : [];
}

export function retire(store: LoopStore): string[] {
  let previous: RalphState | null;
  try {
    previous = store.loadOrSetAside();
  } catch (error) {
    if (codeOf(error) !== "corrupt_state") throw error;
    return [messageOf(error), ...setRecordsAside(store)];
  }
  if (!previous) return setRecordsAside(store);
  const archive = join(loopsDir(store.root), previous.id);
  const dir = store.dirOf(previous);
  if (dir !== archive && existsSync(dir) && !existsSync(archive)) {
    mkdirSync(dirname(archive), { recursive: true });
    renameSync(dir, archive);
  }
  const replaced = ended(previous, { reason: "cancelled", detail: "Replaced by a new loop." }, Date.now());
  writeStored(LoopStore.inFolder(store.root, previous.id).statePath, { ...replaced, name: previous.id } as RalphState);
  return previous.active ? [`It replaces the unfinished loop "${oneLine(previous.prompt, 60)}".`] : [];
}
