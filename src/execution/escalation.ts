import { join } from "node:path";
import { escalationMarkdown } from "../core/escalation-text";
import { bestIteration, nextSteps } from "../core/next-steps";
import { NO_USAGE } from "../core/usage";
import { writeAtomic } from "../system/files";
import { writeStored } from "../system/stored";
import { redactSecrets } from "../text/redact";
import { type Ending, ESCALATION_VERSION, type Escalation } from "../types/ending";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";

export function buildEscalation(state: RalphState, end: Ending, records: IterationRecord[]): Escalation {
  const best = bestIteration(records);
  return {
    version: ESCALATION_VERSION,
    loopId: state.id,
    name: state.name,
    createdAt: end.at,
    reason: end.reason,
    summary: end.detail,
    task: state.prompt,
    iterations: state.iteration,
    attempts: records.map(({ iteration, summary, diff, errorCount }) => ({
      iteration,
      summary,
      filesChanged: diff?.filesChanged ?? 0,
      errorCount,
    })),
    lastErrors: state.errors,
    checkpointCommit: state.git?.lastCommit ?? null,
    bestIteration: best?.iteration ?? null,
    usage: state.usage ?? NO_USAGE,
    nextSteps: nextSteps(state, best),
  };
}

/** Writes `<loopId>.md` and its JSON twin in `dir`, and gives the path of the first. */
export function saveEscalation(report: Escalation, dir: string): string {
  const path = join(dir, `${report.loopId}.md`);
  writeStored(join(dir, `${report.loopId}.json`), report);
  // The Markdown is what gets pasted into tickets and chats.
  writeAtomic(path, redactSecrets(escalationMarkdown(report)));
  return path;
}
