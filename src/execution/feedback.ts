import { join } from "node:path";
import { composeFeedback } from "../core/feedback/compose";
import { diffCommand } from "../core/next-steps";
import { writeAtomic } from "../system/files";
import type { Diff } from "../types/git";
import { messageOf } from "../types/ralph-error";
import type { RalphState } from "../types/state";
import { lastTurnDiff } from "./checkpoints";
import { guidanceLogPath, type Loop, pathForAgent } from "./loop";
import { readTask } from "./prompt";
import { changeLoop } from "./store";

export interface FeedbackRequest {
  /** The last turn's diff, from `settle`. Left out, it is read from git again, as after a resume. */
  diff?: Diff | null;
  /** The most characters. A task that does not fit is pointed to. */
  limit?: number;
  withoutTask?: boolean;
}

/** The text that starts the next turn, the first included, and notices for the user. */
export async function feedbackFor(
  loop: Loop,
  state: RalphState,
  request: FeedbackRequest = {},
): Promise<{ text: string; notices: string[] }> {
  const { prompt, notices } = currentTask(loop, state);
  const span = state.git?.lastTurn;
  const diff = request.diff === undefined ? await lastTurnDiff(loop, state) : request.diff;
  const text = composeFeedback({
    state,
    prompt: request.withoutTask ? null : prompt,
    diff,
    limit: request.limit ?? Number.MAX_SAFE_INTEGER,
    locations: {
      prompt: () => {
        const path = join(loop.dir, "task.md");
        writeAtomic(path, prompt, { durable: false });
        return pathForAgent(loop, path);
      },
      errors: pathForAgent(loop, loop.store.statePath),
      guidance: pathForAgent(loop, guidanceLogPath(loop)),
      diff: span ? diffCommand(span) : null,
    },
  });
  return { text, notices };
}

/** An editor may be saving the prompt file just now, so one that cannot be read leaves the task as it was. */
function currentTask(loop: Loop, state: RalphState): { prompt: string; notices: string[] } {
  if (state.settings.promptFile === null) return { prompt: state.prompt, notices: [] };
  let prompt: string;
  try {
    prompt = readTask(state.typedPrompt, state.settings.promptFile);
  } catch (error) {
    return { prompt: state.prompt, notices: [`${messageOf(error)} Going on with the task as it was last read.`] };
  }
  if (prompt !== state.prompt) changeLoop(loop, (current) => ({ ...current, prompt }));
  return { prompt, notices: [] };
}
