import type { Agent, AgentEvent, AgentRequest } from "../../src/agents/agent";
import { atTestEnd } from "../support/cleanup";

/** Starts a turn that ends with the test at the latest. */
export function startTurn(agent: Agent, request: Partial<AgentRequest> & Pick<AgentRequest, "cwd" | "env">) {
  const events: AgentEvent[] = [];
  const controller = new AbortController();
  const session = agent.start({
    prompt: "the task",
    args: [],
    checks: [],
    signal: controller.signal,
    onEvent: (event) => events.push(event),
    ...request,
  });
  atTestEnd(async () => {
    controller.abort();
    await session.result;
  });
  return {
    pid: session.pid,
    result: session.result,
    steer: (text: string) => session.steer(text),
    abort: () => controller.abort(),
    events: (type: AgentEvent["type"]) => events.filter((event) => event.type === type),
  };
}
