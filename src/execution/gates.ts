import { scriptsThatCannotFail, withCalledCommands } from "../checks/scripts";
import { errorFrom } from "../errors/entries";
import type { ReportedError } from "../types/errors";
import type { RalphState } from "../types/state";
import type { SettlePhase, Turn } from "../types/turn";
import type { Usage } from "../types/usage";
import { guardedFilesPath } from "./baseline";
import type { Loop } from "./loop";
import { spend } from "./loop";

/**
 * A condition of being done, other than the checks. It is asked when a turn claims to be done, and after each later
 * turn until it has no objection, so that an objection is not taken for fixed.
 */
export interface Gate {
  /** What the user is shown while it is asked. */
  phase?: SettlePhase;
  /** True for one that is slow or has effects: it is asked only when the checks pass and no other gate objects. */
  last?: boolean;
  ask(request: GateRequest): Promise<GateAnswer> | GateAnswer;
}

export interface GateRequest {
  loop: Loop;
  /** With this turn's checks and checkpoint. `iteration` does not count the turn yet. */
  state: RalphState;
  turn: Turn;
  /** The start of the final message, without the promise. */
  summary: string;
  signal: AbortSignal | undefined;
}

export interface GateAnswer {
  objections: ReportedError[];
  usage?: Usage;
  /** A commit that it made on the branch. */
  commit?: string | null;
}

interface Asking {
  /** The driver's, which are asked after the engine's own. */
  gates: Gate[];
  claimed: boolean;
  /** The checks pass, and nothing but a gate can stand against the work. */
  green: boolean;
  onPhase: ((phase: SettlePhase) => void) | undefined;
}

/** Asks the gates that are due, in order, and gives their answers as one. */
export async function askGates(request: GateRequest, { gates, claimed, green, onPhase }: Asking): Promise<GateAnswer> {
  const { loop, state, signal } = request;
  const all: GateAnswer = { objections: [] };
  if (!claimed && !state.lastTurn.objected) return all;
  const ordered = [...ENGINE_GATES, ...gates].sort((a, b) => Number(a.last ?? false) - Number(b.last ?? false));
  for (const gate of ordered) {
    if (gate.last && (!claimed || !green || all.objections.length > 0 || signal?.aborted)) break;
    if (gate.phase) onPhase?.(gate.phase);
    const { objections, usage, commit } = await gate.ask(request);
    for (const payer of [loop, loop.parent]) spend(payer, usage);
    all.objections.push(...objections);
    all.commit ??= commit;
  }
  return all;
}

/** Objects to tests that are weaker than at the start of the loop. */
const testGuard: Gate = {
  async ask({ loop, state }) {
    const isOn = state.settings.runChecks && !state.settings.allowTestChanges;
    return { objections: isOn ? await weakenedTests(loop, state) : [] };
  },
};

const ENGINE_GATES: Gate[] = [testGuard];

async function weakenedTests(
  loop: Loop,
  { checks, checksFoundLate, git }: Pick<RalphState, "checks" | "checksFoundLate" | "git">,
): Promise<ReportedError[]> {
  // Loaded on demand, so that a stop with no claim does not pay for the guard.
  const { findWeakenings, isGuardedFile } = await import("../guard");
  const { changedGuardedFiles } = await import("../guard/files");
  const called = withCalledCommands(loop.workDir, checks);
  const files =
    loop.workspace && git
      ? await loop.workspace.readVersions(git.startTree, git.baseTree, (path) => isGuardedFile(path, called))
      : changedGuardedFiles({ root: loop.workDir, checks, path: guardedFilesPath(loop) });
  const source =
    "the guard against weakened tests (restore them; only the user can lift it, with --allow-test-changes)";
  const alwaysPassing = checksFoundLate ? scriptsThatCannotFail(loop.workDir, checks) : [];
  return [...(await findWeakenings(files, called)), ...alwaysPassing].map((weakening) => ({
    ...errorFrom(weakening),
    kind: "test",
    source,
  }));
}
