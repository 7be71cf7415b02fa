import { execFileSync } from "node:child_process";
import { onTestFinished, vi } from "vitest";
import { conversationOn } from "./conversation";
import { CHECK, library, type Stage } from "./stage";

export interface LoopOptions {
  prompt: string;
  maxIterations?: number;
  commit?: boolean;
  /** The library has none. */
  onEnd?: string;
  /** Only for a plan. */
  attempts?: number;
}

/** One loop, as its user handles it under one driver. */
export interface Driven {
  stateFile: string;
  /** Resolves when the driver lets go: the process has exited, Claude has stopped, or `execute` has settled. */
  run(): Promise<unknown>;
  pause(): Promise<unknown>;
  /** Lifts a pause. */
  unpause(): Promise<unknown>;
  /** Takes up a loop whose driver has let go, with a limit of 9, and resolves like `run`. */
  resume(): Promise<unknown>;
  cancel(): Promise<unknown>;
  rollBack(iteration: number): Promise<unknown>;
  /** All that the driver has told the user. */
  screen(): string;
  /** Only for a driver that is a process. */
  exitCode?(): number | null;
}

function flagsFor({ maxIterations = 5, commit, onEnd }: LoopOptions) {
  const flags = ["--check", CHECK, "--max-iterations", String(maxIterations)];
  return [...flags, ...(commit ? ["--commit"] : []), ...(onEnd ? ["--on-end", onEnd] : [])];
}

function hook(stage: Stage, options: LoopOptions): Driven {
  const conversation = conversationOn(stage);
  const flags = flagsFor(options).map((word) => (word.includes(" ") ? `'${word}'` : word));
  return {
    stateFile: ".msw/ralph-state.json",
    run: () => conversation.run("ralph-loop", [options.prompt, ...flags].join(" ")),
    pause: () => stage.ralph("pause"),
    unpause: () => conversation.run("ralph-resume"),
    resume: () => conversation.run("ralph-resume", "--max-iterations 9"),
    cancel: () => stage.ralph("stop"),
    rollBack: (iteration) => conversation.command("ralph-rollback", String(iteration)),
    screen: conversation.screen,
  };
}

function commandLine(stage: Stage, args: string[]): Driven {
  const ended: Awaited<ReturnType<Stage["ralph"]>>[] = [];
  const ralph = async (...words: string[]) => ended.push(await stage.ralph(...words));
  return {
    stateFile: ".msw/loops/job/state.json",
    run: () => ralph(...args, "--name", "job"),
    pause: () => stage.ralph("pause", "job"),
    unpause: () => stage.ralph("resume", "job"),
    resume: () => ralph("resume", "job", "--max-iterations", "9"),
    cancel: () => stage.ralph("stop", "job"),
    rollBack: (iteration) => ralph("rollback", "job", String(iteration)),
    screen: () => ended.map(({ stdout, stderr }) => stdout + stderr).join(""),
    exitCode: () => ended.at(-1)?.exitCode ?? null,
  };
}

const runner = (stage: Stage, options: LoopOptions) =>
  commandLine(stage, ["run", options.prompt, ...flagsFor(options)]);

function plan(stage: Stage, options: LoopOptions): Driven {
  stage.project.write({ "TODO.md": `- [ ] ${options.prompt}\n` });
  stage.project.commitAll("Write the plan");
  return commandLine(stage, ["plan", "TODO.md", "--attempts", String(options.attempts ?? 9), ...flagsFor(options)]);
}

/** With the caller's own agent. A script with a fault gets the default agent, since only Claude Code has those. */
function iterator(stage: Stage, { prompt, maxIterations = 5, commit = false }: LoopOptions): Driven {
  for (const [name, value] of Object.entries(stage.env)) vi.stubEnv(name, value);
  const { createFullRalphStyleIterator, createRalphStyleIterator, extractErrors } = library();
  const projectPath = stage.project.root;
  const qaRunner = {
    async test() {
      try {
        execFileSync("sh", ["-c", CHECK], { cwd: projectPath, stdio: "pipe" });
        return { success: true, errors: [] };
      } catch (error) {
        return { success: false, errors: extractErrors(String((error as { stdout: Buffer }).stdout), { exitCode: 1 }) };
      }
    },
  };
  const agentRunner = async () => ({ success: true, summary: (await stage.playTurn()).finalMessage });
  const made = stage.script.some((turn) => turn.fault)
    ? createFullRalphStyleIterator({ projectPath, qaRunner })
    : createRalphStyleIterator({ projectPath, qaRunner, agentRunner });
  onTestFinished(async () => {
    await made.abort("job").catch(() => {});
    vi.unstubAllEnvs();
  });

  const told: string[] = [];
  const execute = (limit: number) =>
    made
      .execute(
        { taskId: "job", description: prompt },
        { maxIterations: limit, commitEachIteration: commit, allowTestChanges: false },
      )
      .then(
        ({ summary, notices }) => told.push(...notices, summary),
        (error) => told.push(error.message),
      );
  return {
    stateFile: ".msw/loops/task-job/state.json",
    run: () => execute(maxIterations),
    pause: () => made.pause("job"),
    unpause: () => made.resume("job"),
    resume: () => execute(9),
    cancel: () => made.abort("job"),
    rollBack: async (iteration) => told.push((await stage.ralph("rollback", "task-job", String(iteration))).stderr),
    screen: () => told.join("\n"),
  };
}

export const DRIVERS = { hook, runner, plan, library: iterator };
export type DriverName = keyof typeof DRIVERS;
