import { notesToShow } from "../core/guidance-notes";
import { feedbackFor } from "../execution/feedback";
import type { Loop } from "../execution/loop";
import type { Diff } from "../types/git";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { toGitDiff } from "./git-diff";
import { entriesFor, type Job, stepContext } from "./job";
import type { IterationContext } from "./types/runners";
import { ABORTED, unlessAborted } from "./unless-aborted";

/** What the agent is given. `lastDiff` is the last iteration's. */
export async function buildContext(job: Job, loop: Loop, lastDiff: Diff | null): Promise<IterationContext> {
  const freshContext = await askContextManager(job);
  const stored = loop.store.require();
  const state = job.options.includePreviousErrors ? stored : withoutErrors(stored);
  const span = state.git?.lastTurn;
  const diff = job.options.includeGitDiff && span ? lastDiff : null;
  const guidance = notesToShow(state).map(({ source, text }) => `Source: ${source}\n${text}`);
  return {
    ...stepContext(job),
    previousErrors: entriesFor(job, state.errors),
    ...(diff && span && { previousDiff: toGitDiff(diff, span) }),
    ...(guidance.length > 0 && { guidance: guidance.join("\n\n") }),
    ...(freshContext !== undefined && { freshContext }),
    prompt: (await feedbackFor(loop, state, { diff })).text,
  };
}

function withoutErrors(state: RalphState): RalphState {
  return { ...state, errors: [], errorCount: 0, lastTurn: { ...state.lastTurn, fixedCount: 0 } };
}

async function askContextManager(job: Job): Promise<unknown> {
  try {
    const fresh = await unlessAborted(job.control.signal, () => job.contextManager?.getFreshContext(stepContext(job)));
    return fresh === ABORTED ? undefined : fresh;
  } catch (error) {
    job.progress.notice(`Iteration ${job.progress.iteration} has no fresh context: ${messageOf(error)}`);
    return undefined;
  }
}
