import type { Agent, AgentRequest } from "./agent";
import { type Launch, startSession } from "./session";

interface Description extends Omit<Launch, "args"> {
  reportsCost: boolean;
  args(request: AgentRequest): string[];
}

/** An agent that is a program on PATH. */
export interface ProgramAgent extends Agent, Pick<Launch, "program" | "install"> {}

export function programAgent(description: Description): ProgramAgent {
  const { name, reportsCost, program, install } = description;
  return {
    name,
    reportsCost,
    program,
    install,
    start: (request) => startSession({ ...description, args: description.args(request) }, request),
  };
}

/** Whether the user gave one of these options, as `--name` or `--name=value`. */
export function hasOption(args: string[], ...names: string[]): boolean {
  return args.some((arg) => names.some((name) => arg === name || arg.startsWith(`${name}=`)));
}
