import type { LoopSettings } from "../types/settings";
import type { Agent } from "./agent";
import { claude } from "./claude";
import { codex } from "./codex";
import { commandAgent } from "./command";
import { pi } from "./pi";
import type { ProgramAgent } from "./session";

export const AGENTS: Record<LoopSettings["agent"], ProgramAgent> = { claude, pi, codex };

export function agentFor({ agent, agentCommand }: Pick<LoopSettings, "agent" | "agentCommand">): Agent {
  return agentCommand === null ? AGENTS[agent] : commandAgent(agentCommand);
}
