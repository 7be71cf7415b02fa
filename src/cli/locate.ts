import type { FoundLoop } from "../execution/catalog";
import { listSome, shellQuote } from "../text/text";
import { codeOf, messageOf, RalphError } from "../types/ralph-error";

/** The loop that a command means, in the project around the current folder. */
export async function loopNamed(name: string | undefined): Promise<FoundLoop> {
  const { findLoop, findProjectRoot } = await import("../execution/catalog");
  try {
    return findLoop(findProjectRoot(process.cwd()), name);
  } catch (error) {
    throw codeOf(error) === "not_found" && name !== undefined ? await pointingElsewhere(error, name) : error;
  }
}

/** For a command that changes a loop. It does not guess between live ones, though they may be paused. */
export async function loopToChange(name: string | undefined): Promise<FoundLoop> {
  const found = await loopNamed(name);
  if (name !== undefined) return found;
  const { conditionOf, hasLiveProcess, listLoops } = await import("../execution/catalog");
  const live = listLoops(found.store.root).loops.filter(
    ({ state }) => state.active && (hasLiveProcess(state) || conditionOf(state).kind === "running"),
  );
  if (live.length < 2) return live[0] ?? found;
  const names = live.map(({ state }) => state.name).sort();
  throw new RalphError("invalid_options", `Several loops are active. Name one: ${listSome(names, 10)}.`);
}

/** `ralph list` shows the runs of all folders, so a name may well come from there. */
async function pointingElsewhere(error: unknown, name: string): Promise<unknown> {
  const { readRegistry } = await import("../runner/registry");
  const entry = readRegistry().entries.find((other) => other.name === name && other.root !== process.cwd());
  if (!entry) return error;
  return new RalphError("not_found", `${messageOf(error)} Another folder has one: cd ${shellQuote(entry.root)}`);
}
