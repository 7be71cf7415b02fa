import { listSome, oneLine, truncate } from "../../text/text";
import type { Diff } from "../../types/git";
import type { RalphState } from "../../types/state";
import { checksDecideAlone } from "../promise";
import { nudge } from "../stalls";
import { formatDiff } from "./diff";
import { formatErrors } from "./errors";
import { answersToShow, formatGuidance } from "./guidance";

export interface FeedbackInput {
  state: RalphState;
  /** Null to leave the task out, where the agent has just been given it. */
  prompt: string | null;
  diff: Diff | null;
  /** The most characters in all. */
  limit: number;
  /** Where to read what does not fit. */
  locations: { prompt: () => string; errors: string; guidance: string; diff: string | null };
}

/** No section takes more than this, even where the limit has room: the user reads the feedback too. */
const LONGEST = { errors: 5000, guidance: 3000, diff: 5000 };
/** Enough for a section to say that it was left out, and where to read it. */
const POINTER_ROOM = 400;

/** What the agent is sent back with. Room goes to the prompt first, then errors, guidance and the diff. */
export function composeFeedback({ state, prompt, diff, limit, locations }: FeedbackInput): string {
  const opening = [title(state), ...remarks(state)].join("\n");
  const closing = howToFinish(state);
  const errors = {
    ...state,
    fixedCount: state.lastTurn.fixedCount,
    results: state.lastChecks?.results ?? [],
    location: locations.errors,
  };
  const sections = [
    (room: number) => formatErrors(errors, Math.min(room, LONGEST.errors)),
    (room: number) =>
      formatGuidance(answersToShow(state), { room: Math.min(room, LONGEST.guidance), location: locations.guidance }),
    (room: number) => (diff ? formatDiff(diff, { room: Math.min(room, LONGEST.diff), command: locations.diff }) : ""),
  ].map((format) => ({ format, reserved: Math.min(POINTER_ROOM, format(0).length) + 2 }));

  let free = limit - opening.length - closing.length - 4 - sections.reduce((sum, { reserved }) => sum + reserved, 0);
  const task = prompt === null ? "" : taskSection(prompt, free, locations.prompt);
  free -= task.length;
  const filled = sections.map(({ format, reserved }) => {
    const room = free + reserved - 2;
    const text = truncate(format(room), room);
    free = room - text.length;
    return text;
  });
  return [opening, task, ...filled, closing].filter((part) => part !== "").join("\n\n");
}

function title({ iteration, maxIterations }: RalphState): string {
  return `# ralph: iteration ${iteration + 1}${maxIterations > 0 ? ` of ${maxIterations}` : ""}`;
}

function remarks(state: RalphState): string[] {
  const refusal =
    state.lastTurn.promiseRefused && "Your promise was refused: the task is not done while the errors below remain.";
  const notes = state.lastTurn.notes.slice(0, 3).map((note) => oneLine(note, 400));
  return [refusal, nudge(state), ...notes].filter((remark) => typeof remark === "string");
}

function taskSection(prompt: string, room: number, location: () => string): string {
  const whole = `## Task\n${prompt}`;
  return whole.length <= room ? whole : `## Task\nThe task is too long to repeat here. Read all of it in ${location()}`;
}

function howToFinish(state: RalphState): string {
  const { completionPromise, checks, settings } = state;
  const commands = listSome(
    checks.map((check) => `\`${oneLine(check.command, 100)}\``),
    6,
  );
  const checksDecide = checks.length > 0 && checksDecideAlone(state);
  const rules = [];
  if (completionPromise !== null) {
    rules.push(
      `When the whole task is done, and only then, end your reply with <promise>${completionPromise}</promise> on a line of its own, outside code and quotes.`,
    );
    if (checks.length > 0) rules.push(`It counts only if these pass: ${commands}.`);
  } else if (checksDecide) rules.push(`The loop ends when these pass: ${commands}.`);
  else rules.push("Keep working on the task. The loop ends by itself.");
  if (checks.length > 0 && !settings.allowTestChanges)
    rules.push("Do not delete, skip or weaken tests unless the task calls for it.");
  if (checks.length > 0) rules.push("Do not fit the code to the tests.");
  rules.push(
    "If you cannot go on without a person, or the tests contradict the task, end with <blocked>the reason</blocked> instead.",
  );
  return `## How to finish\n${rules.join(" ")}`;
}
