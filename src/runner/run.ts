import { existsSync } from "node:fs";
import type { Agent } from "../agents/agent";
import { describeChecks, describeLimits } from "../core/announcements";
import { type FoundLoop, isWindingUp } from "../execution/catalog";
import { openLoop } from "../execution/loop";
import { LoopStore } from "../execution/loop-store";
import { resumeLoop } from "../execution/resume";
import { type Started, startLoop } from "../execution/start";
import { finishStart } from "../execution/starting-point";
import { locateRepository } from "../git/locate";
import { addWorktree } from "../git/worktrees";
import { waitUntil } from "../system/wait";
import type { Check } from "../types/checks";
import { RalphError } from "../types/ralph-error";
import type { Settings } from "../types/settings";
import type { RalphState } from "../types/state";
import { chooseAgent, describeAgent } from "./choose-agent";
import { driveLoop } from "./drive";
import { stamped } from "./events";
import { type HostedRun, hostRun } from "./host";
import { checkedName, defaultName } from "./names";
import { createRunWorktree, describeMerge, describeWorktree, discardWorktree, worktreeAround } from "./worktree";

/** A script may resume as soon as it sees the end, a moment before the old process has gone. */
const WINDING_UP_MS = 3000;

export interface NewRun extends Pick<HostedRun, "root" | "onEvent"> {
  name?: string;
  prompt: string;
  settings: Settings;
}

/** `ralph run`: one prompt, in this process, to its end. */
export function startRun(run: NewRun): Promise<RalphState> {
  const name = run.name === undefined ? defaultName(run.prompt, run.settings.promptFile) : checkedName(run.name);
  const agent = chooseAgent(run.settings);
  return hostAlone(agent, { ...run, resumed: false, begin: (signal) => begin({ ...run, name }, signal) });
}

async function begin(
  { root, name, prompt, settings, onEvent }: Required<NewRun>,
  signal: AbortSignal,
): Promise<Started> {
  // These checks come before the log exists, and may take minutes.
  const onCheck = ({ command }: Check): void =>
    onEvent(stamped({ type: "notice", text: `Checking before the loop: ${command}` }));
  const store = LoopStore.inFolder(root, name);
  const request = { store, driver: "runner" as const, name, prompt, settings, signal, onCheck };
  if (!settings.worktree) return startLoop(request);
  if (!locateRepository(root)) {
    throw new RalphError(
      "not_a_repository",
      `--worktree needs a git repository, and ${root} is not in one. Run "git init".`,
    );
  }
  const workDir = await createRunWorktree(root, name);
  try {
    return await startLoop({ ...request, workDir, settings: { ...settings, commit: true } });
  } catch (error) {
    await discardWorktree(worktreeAround(root, workDir));
    throw error;
  }
}

export interface Resumption extends FoundLoop, Pick<HostedRun, "onEvent"> {
  changes: Partial<Settings>;
}

/** Goes on, in this process, with a run whose own process has ended. */
export async function resumeRun({ store, state: before, changes, onEvent }: Resumption): Promise<RalphState> {
  store.assertTrusted(before);
  await waitUntil(() => !isWindingUp(before), AbortSignal.timeout(WINDING_UP_MS));
  const { root } = store;
  const begin = async (signal: AbortSignal): Promise<Started> => {
    const { workDir, end } = before;
    const isLost = workDir !== null && !existsSync(workDir) && end?.reason !== "complete";
    if (isLost) await addWorktree(worktreeAround(root, workDir));
    const state = resumeLoop(store, { changes });
    const notices = [
      ...(state.checks.length > 0 ? [describeChecks(state.checks)] : []),
      ...(isLost ? ["The worktree was missing, and was made again from its branch."] : []),
    ];
    const loop = openLoop(store, state);
    const started = await finishStart(loop, state, { signal });
    return { loop, state: started.state, notices: [...notices, ...started.notices] };
  };
  return hostAlone(chooseAgent({ ...before.settings, ...changes }), { root, onEvent, resumed: true, begin });
}

/** Hosts a run that is a single loop. */
function hostAlone(agent: Agent, run: Omit<HostedRun, "work">): Promise<RalphState> {
  return hostRun({
    ...run,
    begin: async (signal) => {
      const { loop, state, notices } = await run.begin(signal);
      const place = state.workDir === null ? [] : [describeWorktree(worktreeAround(run.root, state.workDir))];
      const settings = [...describeAgent(agent, state.settings), `Limits: ${describeLimits(state)}`, ...place];
      return { loop, state, notices: [...settings, ...notices] };
    },
    work: async ({ loop }, supervision) => {
      const { workDir } = await driveLoop(loop, { ...supervision, agent });
      if (workDir !== null)
        supervision.emit({ type: "notice", text: describeMerge(worktreeAround(run.root, workDir)) });
    },
  });
}
