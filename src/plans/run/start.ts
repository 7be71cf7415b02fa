import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { openLoop } from "../../execution/loop";
import { LoopStore } from "../../execution/loop-store";
import { excludeFromGit } from "../../execution/own-files";
import { resumeLoop } from "../../execution/resume";
import { type Started, startLoop } from "../../execution/start";
import { finishStart } from "../../execution/starting-point";
import { chooseAgent, describeAgent } from "../../runner/choose-agent";
import { type HostedRun, hostRun } from "../../runner/host";
import { Inbox, postMessage } from "../../runner/inbox";
import { checkedName, defaultName } from "../../runner/names";
import type { Resumption } from "../../runner/run";
import { describeMerge, describeWorktree, worktreeNamed } from "../../runner/worktree";
import { loopsDir, relativePath } from "../../system/paths";
import { RalphError } from "../../types/ralph-error";
import type { Settings } from "../../types/settings";
import type { RalphState } from "../../types/state";
import { loadPlan } from "../load";
import type { Plan } from "../plan";
import { readProgress } from "../progress";
import { schedule } from "../schedule";
import { conduct } from "./conduct";
import type { AskAboutFailure, PlanRun } from "./context";
import { type Home, openHome } from "./home";
import { describePlan } from "./opening";
import { readRequest, writeRequest } from "./request";

const GSD_LOG = ".planning/ralph.log";

export interface PlanRequest extends Pick<PlanRun, "selection"> {
  root: string;
  file?: string;
  name?: string;
  settings: Settings;
}

/** A plan that has been read and found sound. Nothing has been written yet. */
export interface ReadyPlan {
  logPath: string;
  /** Works through it in this process, to its end. */
  run(user: { onEvent: HostedRun["onEvent"]; ask: AskAboutFailure | null }): Promise<RalphState>;
}

interface Preparation extends Pick<PlanRun, "selection"> {
  plan: Plan;
  name: string;
  settings: Settings;
  resumed: boolean;
  /** Starts or resumes the plan's own loop. */
  begin(home: Home, signal: AbortSignal): Promise<Started>;
}

/** `ralph plan`: a new run with new limits, from the first unfinished task. */
export function readyToStart({ root, file, name: given, selection, settings }: PlanRequest): ReadyPlan {
  if (settings.completionPromise === null && (!settings.runChecks || settings.checks.length === 0)) {
    throw new RalphError(
      "invalid_options",
      "With --no-promise, no task would ever be done. Name a --check that decides it.",
    );
  }
  const plan = loadPlan(root, file);
  const fallback = plan.format === "gsd" ? "gsd" : defaultName(parse(plan.path).name, null);
  const name = given === undefined ? fallback : checkedName(given);
  const begin: Preparation["begin"] = async ({ workDir }, signal) => {
    const store = LoopStore.inFolder(root, name);
    const dir = store.dirOf({ name });
    const unread = existsSync(store.statePath) ? new Inbox(dir, () => {}).pending() : [];
    const path = relativePath(root, plan.path);
    const started = await startLoop({
      ...{ store, driver: "plan", name, settings, signal, prompt: `Work through ${path}` },
      workDir: workDir === root ? undefined : workDir,
      usersFiles: [],
      // Only its tasks run checks.
      runChecks: async () => [],
    });
    writeRequest(dir, { plan: path, ...selection });
    for (const { kind, text } of unread) postMessage(dir, { type: kind, text });
    return started;
  };
  return prepare({ plan, name, selection, settings, resumed: false, begin });
}

/** `ralph resume`: the same run, with its settings and what is left of its limits. */
export function readyToResume({ store, state, changes }: Omit<Resumption, "onEvent">): ReadyPlan {
  store.assertTrusted(state);
  const { plan: file, startFrom, only } = readRequest(store.dirOf(state));
  const { name, maxIterations, completionPromise } = state;
  const settings = { ...state.settings, maxIterations, completionPromise, ...changes };
  const begin = async (): Promise<Started> => {
    const resumed = resumeLoop(store, { changes });
    const loop = openLoop(store, resumed);
    return { loop, ...(await finishStart(loop, resumed, {})) };
  };
  return prepare({
    plan: loadPlan(store.root, file),
    name,
    selection: { startFrom, only },
    settings,
    resumed: true,
    begin,
  });
}

function prepare({ plan, name, selection, settings, resumed, begin }: Preparation): ReadyPlan {
  const { root } = plan;
  schedule(plan, readProgress(plan), selection); // Refuses an unknown id.
  const agent = chooseAgent(settings);
  const logsInPlan = plan.format === "gsd" && existsSync(join(root, ".planning"));
  const run: ReadyPlan["run"] = ({ onEvent, ask }) => {
    let home: Home;
    return hostRun({
      ...{ root, resumed, onEvent },
      begin: async (signal) => {
        home = await openHome({ plan, name, settings, signal });
        const { loop, state, notices } = await begin(home, signal);
        if (logsInPlan) excludeFromGit(root, [GSD_LOG]);
        const lines = await describePlan({ plan: home.load(), selection, loop, state });
        const place = settings.worktree ? [describeWorktree(worktreeNamed(root, name))] : [];
        return {
          loop,
          state,
          notices: [...describeAgent(agent, settings), ...lines, ...place, ...home.notices, ...notices],
        };
      },
      work: async (started, supervision) => {
        await conduct(started, {
          ...supervision,
          ...{ agent, ask, selection },
          load: home.load,
          parallel: home.parallel,
        });
        if (settings.worktree) supervision.emit({ type: "notice", text: describeMerge(worktreeNamed(root, name)) });
      },
    });
  };
  return { run, logPath: logsInPlan ? join(root, GSD_LOG) : join(loopsDir(root), name, "ralph.log") };
}
