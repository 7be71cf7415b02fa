import type { Usage } from "../types/usage";
import type { AgentEvent, AgentOutcome } from "./agent";

/** What a reader may do. Readers do no I/O of their own, so a recording drives them as well as a process does. */
export interface Link {
  emit(event: AgentEvent): void;
  /** Writes to the agent's input. False once that is closed. */
  send(text: string, delayMs?: number): boolean;
  closeInput(): void;
  /** The agent has given its result: its input is closed, and it is ended unless it soon exits or takes up work. */
  rest(): void;
  /** It has taken up work again. */
  wake(): void;
}

export interface Exit {
  exitCode: number | null;
  /** The end of it. */
  stderr: string;
  /** Epoch ms, for a reset time that is given as a delay or a time of day. */
  now: number;
}

/** One agent's side of one turn. */
export interface Reader {
  begin(prompt: string): void;
  /** A line of stdout, without its line feed. */
  read(line: string): void;
  /** Absent when the agent has no live channel. */
  steer?(text: string): boolean;
  /** A line that makes the agent cut its turn short and give its result, for one that tells its cost only then. */
  readonly interruption?: string;
  usage(): Usage | null;
  conclude(exit: Exit): AgentOutcome;
}

export function crashed(detail: string, { exitCode, stderr }: Pick<Exit, "exitCode" | "stderr">): AgentOutcome {
  return { kind: "crashed", detail, exitCode, stderr };
}

export function endedEarly(name: string, exit: Exit): AgentOutcome {
  const how = exit.exitCode === null ? "was killed" : `exited with code ${exit.exitCode}`;
  return crashed(`${name} ${how} before it finished its turn.`, exit);
}
