import type { Agent, AgentEvent, AgentResult, AgentSession } from "../agents/agent";
import { formatDuration } from "../text/units";
import type { RalphState } from "../types/state";
import type { Note } from "../types/turn";
import type { Usage } from "../types/usage";
import type { Supervision } from "./supervise";

const LONG_TURN_MS = 30 * 60_000;
const NOTE_POLL_MS = 200;

export interface TurnRequest extends Pick<Supervision, "signal" | "emit" | "notes"> {
  agent: Agent;
  state: RalphState;
  workDir: string;
  logsDir: string | undefined;
  prompt: string;
  notesInPrompt: Note[];
}

export type TurnResult = AgentResult | { kind: "timed_out"; usedTools: boolean; usage: Usage | null };

/** Gives one fresh agent one turn. Its notes leave their source only if the turn ends well. */
export async function takeTurn(request: TurnRequest): Promise<TurnResult> {
  const { agent, state, emit } = request;
  const iteration = state.iteration + 1;
  const courier = new Courier(request);
  const cut = new AbortController();
  let usedTools = false;
  const session = agent.start({
    prompt: request.prompt,
    cwd: request.workDir,
    logsDir: request.logsDir,
    args: state.settings.agentArgs,
    checks: state.checks.map(({ command }) => command),
    signal: cut.signal,
    onEvent: (event) => {
      usedTools ||= event.type === "action";
      courier.observe(event);
      emit(event);
    },
  });
  emit({ type: "turn_started", iteration, maxIterations: state.maxIterations, pid: session.pid });
  for (const { text } of request.notesInPrompt) emit({ type: "note_delivered", text });

  const end = (): void => cut.abort();
  request.signal.addEventListener("abort", end);
  if (request.signal.aborted) end();
  const { iterationTimeoutMs } = state.settings;
  const tooLong = `Iteration ${iteration} has run for ${formatDuration(LONG_TURN_MS)}. To limit turns, use --iteration-timeout.`;
  const timers = [
    setInterval(() => courier.steer(session), NOTE_POLL_MS),
    setTimeout(() => emit({ type: "warning", text: tooLong }), LONG_TURN_MS),
    ...(iterationTimeoutMs === null ? [] : [setTimeout(end, iterationTimeoutMs)]),
  ];
  const ended = await session.result;
  for (const timer of timers) clearTimeout(timer);
  request.signal.removeEventListener("abort", end);

  const timedOut = ended.kind === "aborted" && !request.signal.aborted;
  const result: TurnResult = timedOut ? { kind: "timed_out", usedTools, usage: ended.usage } : ended;
  const stderr = result.kind === "crashed" ? result.stderr : undefined;
  emit({ type: "turn_ended", pid: session.pid, outcome: result.kind, usage: result.usage, stderr });
  if (result.kind === "finished") request.notes.remove(courier.delivered);
  return result;
}

/** Carries notes into a running turn, and knows which of them the agent has read. */
class Courier {
  readonly delivered: Note[];
  private readonly underWay: Note[] = [];

  constructor(private readonly request: TurnRequest) {
    this.delivered = [...request.notesInPrompt];
  }

  steer(session: AgentSession): void {
    const sent = new Set([...this.delivered, ...this.underWay].map(({ id }) => id));
    for (const note of this.request.notes.pending()) {
      if (note.kind !== "steer" || sent.has(note.id)) continue;
      if (!session.steer(note.text)) return;
      this.underWay.push(note);
    }
  }

  observe(event: AgentEvent): void {
    const index = event.type === "note_delivered" ? this.underWay.findIndex(({ text }) => text === event.text) : -1;
    if (index >= 0) this.delivered.push(...this.underWay.splice(index, 1));
  }
}
