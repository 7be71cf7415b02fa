import {
  type AgentRunner,
  createRalphStyleIterator,
  type IterationContext,
  type IteratorConfig,
  type QARunner,
} from "../../src";
import { repo } from "../support/project";

export const task = { taskId: "t", description: "Count up" };
export const pass = async () => ({ success: true, errors: [] });
export const fail = (message: string) => async () => ({ success: false, errors: [{ message }] });
export const never = () => new Promise<never>(() => {});

/** A test step that fails until that iteration. */
export const passesAt = (n: number): QARunner => ({
  test: ({ iteration }) => (iteration >= n ? pass() : fail("too low")()),
});

/** An iterator whose agent writes the iteration's number to count.txt, and then does what `agentRunner` says. */
export function setUp(
  config: Partial<Omit<IteratorConfig, "agentRunner">> & {
    agentRunner?: (context: IterationContext) => ReturnType<AgentRunner> | undefined | Promise<void>;
  } = {},
  project = repo({ "count.txt": "0\n" }),
) {
  const contexts: IterationContext[] = [];
  const iterator = createRalphStyleIterator({
    projectPath: project.root,
    qaRunner: { test: pass },
    ...config,
    agentRunner: async (context) => {
      contexts.push(context);
      project.write({ "count.txt": `${context.iteration}\n` });
      const done = { success: true, tokensUsed: 100, summary: `Wrote ${context.iteration}.` };
      return (await config.agentRunner?.(context)) ?? done;
    },
  });
  return { project, iterator, contexts };
}
