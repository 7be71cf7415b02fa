import { asObject, type Json, jsonLine } from "../json";
import type { Link } from "../reader";

const GET_STATE = jsonLine({ type: "get_state" });
const ASK_AGAIN_MS = 100;

/**
 * Tells when pi's run has ended. `agent_end` also comes before a retry or a compaction, so it is followed by
 * `get_state`: pi announces either of those before it answers.
 */
export class RunEnd {
  isReached = false;
  private isBusy = true;

  constructor(private readonly link: Link) {}

  read(record: Json): void {
    if (startsWork(record)) this.isBusy = true;
    else if (endsWork(record)) {
      this.isBusy = false;
      this.link.send(GET_STATE);
    } else if (record.type === "agent_settled" || isRefusedPrompt(record)) this.reach();
    else if (record.type === "response" && record.command === "get_state" && !this.isBusy) {
      const { isStreaming, isCompacting } = asObject(record.data);
      if (isStreaming || isCompacting) this.link.send(GET_STATE, ASK_AGAIN_MS);
      else this.reach();
    }
  }

  private reach(): void {
    this.isReached = true;
    this.link.rest();
  }
}

export function isRefusedPrompt({ type, command, success }: Json): boolean {
  return type === "response" && command === "prompt" && success === false;
}

function startsWork({ type }: Json): boolean {
  return type === "agent_start" || type === "auto_retry_start" || type === "compaction_start";
}

function endsWork({ type, success, willRetry }: Json): boolean {
  return type === "agent_end" || (type === "auto_retry_end" && !success) || (type === "compaction_end" && !willRetry);
}
