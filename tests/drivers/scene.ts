import { readdirSync, renameSync } from "node:fs";
import { lock } from "proper-lockfile";
import { expect } from "vitest";
import { repo, until } from "../support/project";
import { DRIVERS, type DriverName, type LoopOptions } from "./adapters";
import { ANSWER_FILES, type ScriptedTurn, stageFor } from "./stage";

export interface Setting extends Partial<LoopOptions> {
  turns: ScriptedTurn[];
  files?: Record<string, string>;
  inProcess?: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: a state as a user's editor sees it
export type StateEdit = (state: Record<string, any>) => void;

export type Scene = ReturnType<typeof sceneFor>;

/** A project with a loop that has yet to be run, and the ways in which a story looks at it. */
export function sceneFor(driver: DriverName, { turns, files, inProcess, ...options }: Setting) {
  const project = repo({ ...ANSWER_FILES, ...files });
  const stage = stageFor(project, turns, { inProcess });
  const loop = DRIVERS[driver](stage, { prompt: "Find the answer", ...options });
  const state = () => project.json(loop.stateFile);

  /** Takes ralph's lock, so that a heartbeat cannot undo the edit. */
  async function editState(edit: StateEdit, file = loop.stateFile) {
    const unlock = await lock(project.path(file), { retries: { retries: 200, minTimeout: 20, maxTimeout: 50 } });
    const edited = project.json(file);
    edit(edited);
    project.write({ [`${file}.edited`]: JSON.stringify(edited, null, 2) });
    renameSync(project.path(`${file}.edited`), project.path(file));
    await unlock();
  }

  /** Starts the loop, does `action` during its first turn, and lets that turn end. That turn must be one that waits. */
  async function duringFirstTurn(action: () => Promise<unknown>) {
    const letGo = loop.run();
    await stage.waiting(1);
    try {
      await action();
    } catch (error) {
      // The loop must not go on into the next test.
      stage.release(1);
      await letGo;
      throw error;
    }
    stage.release(1);
    return { letGo };
  }

  async function pause() {
    await loop.pause();
    await until(() => state().hold, "the pause", 60_000);
  }

  return {
    driver,
    project,
    stage,
    loop,
    state,
    editState,
    duringFirstTurn,
    pause,
    /** The file of the loop that the agent works in. Under a plan that is the task's. */
    workingStateFile() {
      if (driver !== "plan") return loop.stateFile;
      return `.msw/loops/job/tasks/${readdirSync(project.path(".msw/loops/job/tasks"))[0]}/state.json`;
    },
    counted: (iterations: number) => until(() => state().iteration === iterations, "the turn's count", 60_000),
    commitMessages: () => project.git("log", "--all", "--format=%B"),
    expectEnding(reason: string, iterations: number, exitCode: number) {
      const { active, end, iteration } = state();
      const found = { active, reason: end?.reason, iterations: iteration };
      expect(found, loop.screen()).toEqual({ active: false, reason, iterations });
      if (loop.exitCode) expect(loop.exitCode(), loop.screen()).toBe(exitCode);
    },
  };
}
