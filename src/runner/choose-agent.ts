import { AGENTS, agentFor } from "../agents";
import type { Agent } from "../agents/agent";
import { findProgram } from "../system/programs";
import { RalphError } from "../types/ralph-error";
import type { LoopSettings } from "../types/settings";

/** The agent that the settings name. Refuses one that is not installed, or that cannot keep to their budgets. */
export function chooseAgent(settings: LoopSettings): Agent {
  const agent = agentFor(settings);
  const isCommand = settings.agentCommand !== null;
  if (settings.maxCostUsd !== null && !agent.reportsCost) {
    const [who, others] = isCommand ? ["An agent command", "--timeout"] : [agent.name, "--max-tokens"];
    const message = `${who} reports no cost, so --max-cost (maxCost in a config file) cannot be kept. Use ${others} in its place.`;
    throw new RalphError("invalid_options", message);
  }
  const { program, install } = AGENTS[settings.agent];
  if (isCommand || findProgram(program) !== null) return agent;
  throw new RalphError(
    "agent_missing",
    `${agent.name} is not installed: there is no \`${program}\` on PATH. ${install}`,
  );
}

/** Lines for the start message. */
export function describeAgent(agent: Agent, { agentArgs, agentCommand, maxTokens }: LoopSettings): string[] {
  const uncounted = agentCommand !== null && maxTokens !== null;
  return [
    ["Agent:", agent.name, ...agentArgs].join(" "),
    ...(uncounted ? ["An agent command reports no tokens, so --max-tokens will not end this loop."] : []),
  ];
}
