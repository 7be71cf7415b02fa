import type { Agent } from "../../agents/agent";
import type { Verdict } from "../../core/budgets";
import type { Loop } from "../../execution/loop";
import type { Supervision } from "../../runner/supervision";
import type { LoopSettings } from "../../types/settings";
import type { RalphState } from "../../types/state";
import type { Plan, Task } from "../plan";
import type { Selection } from "../standing";
import type { Ledger } from "./ledger";

export type Choice = NonNullable<LoopSettings["onFailure"]>;

/** Asks a person about a task that has failed. Null when they cancel, or when the signal aborts. */
export type AskAboutFailure = (question: { taskId: string; signal: AbortSignal }) => Promise<Choice | null>;

/** Runs each piece of work once the one before it has ended. */
export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

export function newQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** One run of a plan: what all of its tasks share. */
export interface PlanRun extends Supervision {
  /** The plan's own loop. Its `workDir` holds the branch that finished tasks land on. */
  home: Loop;
  agent: Agent;
  ledger: Ledger;
  selection: Pick<Selection, "startFrom" | "only">;
  /** How many tasks may run at once. Above 1, each has a worktree. */
  parallel: number;
  /** Reads the plan afresh. */
  load(): Plan;
  /** Null without a terminal. */
  ask: AskAboutFailure | null;
  queues: Record<"worktrees" | "merges" | "questions", Queue>;
  /** What the checks of finished tasks have left uncommitted in `home`, and whether they created it. */
  checkOutput: Map<string, boolean>;
  /** Cancels every task that is at work. */
  abort(): void;
  /** Passes on those of the notices that the user has not had yet. */
  tellOnce(notices: string[]): void;
}

/** A task at work. Its events carry its id. */
export interface Job extends PlanRun {
  plan: Plan;
  task: Task;
}

/** One of the loops that have worked on a task. */
export interface TaskLoop {
  loop: Loop;
  state: RalphState;
}

export interface Failure {
  verdict: Verdict;
  /** Null when no agent was started. */
  last: TaskLoop | null;
}
