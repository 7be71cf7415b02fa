/** What Claude Code exports to the commands of one conversation. A new agent must not take them for its own. */
const ENCLOSING_CONVERSATION = [
  /^(CLAUDECODE|AI_AGENT)$/,
  /^CLAUDE_(PID|EFFORT|PROJECT_DIR|ENV_FILE|PLUGIN_(ROOT|DATA))$/,
  /^CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|CHILD_\w+|MESSAGING_\w+|STARTER_\w+|PERSONS_\w+)$/,
];

/** The user's settings and credentials pass through. `RALPH_AGENT` keeps an installed ralph plugin quiet. */
export function agentEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !ENCLOSING_CONVERSATION.some((names) => names.test(name)));
  return { ...Object.fromEntries(kept), RALPH_AGENT: "1" };
}
