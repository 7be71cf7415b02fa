import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { locateRepository } from "../git/locate";
import { listLoopRefs } from "../git/refs";
import { openWorkspace } from "../git/workspace";
import { escalationsDir, pluginStatePath } from "../system/paths";
import { type FoundLoop, listLoops } from "./catalog";

const ALWAYS_KEPT = 10;
const KEPT_FOR_MS = 30 * 86_400_000;

/** Deletes the records, reports and checkpoints of loops that ended over 30 days ago, but for the latest ten. */
export async function pruneOldLoops(root: string, now: number = Date.now()): Promise<void> {
  const { loops, problems } = listLoops(root);
  const isOld = ({ store, state }: FoundLoop): boolean =>
    !state.active &&
    now - Date.parse(state.lastHeartbeat) > KEPT_FOR_MS &&
    store.statePath !== pluginStatePath(root) &&
    !(state.workDir !== null && existsSync(state.workDir)) &&
    store.isTrusted(state);
  const old = loops.slice(ALWAYS_KEPT).filter(isOld);
  for (const { store, state } of old) {
    rmSync(dirname(store.statePath), { recursive: true, force: true });
    for (const ending of ["md", "json"]) rmSync(join(escalationsDir(root), `${state.id}.${ending}`), { force: true });
  }

  // A state that cannot be read may own any of the refs.
  if (problems.length > 0 || !locateRepository(root)) return;
  const owns =
    (loopId: string) =>
    ({ state }: FoundLoop): boolean =>
      loopId === state.id || loopId.startsWith(`${state.id}-`);
  const refs = (await listLoopRefs(root)).toSorted((a, b) => b.newestMs - a.newestMs);
  for (const [rank, { loopId, newestMs }] of refs.entries()) {
    // Refs go with their loop. Those whose loop is gone from .msw have only their own age and rank to go by.
    const owner = loops.find(owns(loopId));
    const isDue = owner ? old.includes(owner) : rank >= ALWAYS_KEPT && now - newestMs > KEPT_FOR_MS;
    if (isDue) await openWorkspace(root, loopId)?.discard();
  }
}
