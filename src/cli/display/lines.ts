import { describeTurn, progress } from "../../core/announcements";
import { flagsAllowing } from "../../core/commands";
import { totalTokens } from "../../core/usage";
import type { LoggedEvent } from "../../runner/events";
import { STANDING, type Standing } from "../../runner/exit-codes";
import { redactSecrets } from "../../text/redact";
import { listSome, plainText, plural } from "../../text/text";
import { formatCost, formatCount, formatDuration } from "../../text/units";
import type { Usage } from "../../types/usage";
import { safeLine } from "../../views/safe-text";
import type { Line, Tone } from "../output";
import { PLAN_WORDING } from "../plan/lines";

type EventOf<Type> = Extract<LoggedEvent, { type: Type }>;
type Wording = { [Type in LoggedEvent["type"]]?: (event: EventOf<Type>) => Line[] };

const TONES: Record<Standing, Tone> = { done: "green", unfinished: "yellow", cancelled: "yellow", error: "red" };

const line = (text: string, tone?: Tone): Line[] => [{ text, tone }];

/** What stays on the screen of a run. */
const MAIN: Wording = {
  ...PLAN_WORDING,
  started: ({ name, resumed, notices }) => [
    ...line(`ralph: ${resumed ? "resumed" : "started"} ${name}`, "bold"),
    ...notices.flatMap((notice) => line(`  ${notice}`)),
  ],
  iteration: iterationLines,
  denied: ({ rules }) =>
    line(`Denied: ${listSome(rules, 5)}. To allow it, add: ${flagsAllowing(rules.slice(0, 5))}`, "yellow"),
  waiting: ({ detail, until, at }) => {
    const wait = formatDuration(Date.parse(until) - Date.parse(at));
    return line(`${detail} Waiting ${wait}, until ${clockTime(until)}.`, "yellow");
  },
  note_received: ({ text }) => line(`Note received: ${safeLine(text, 100)}`, "dim"),
  note_delivered: ({ text }) => line(`Note delivered: ${safeLine(text, 100)}`, "dim"),
  paused: ({ name }) => line(`Paused. A turn in progress will finish first. To go on: ralph resume ${name}`, "yellow"),
  resumed: () => line("Resumed."),
  notice: ({ text }) => line(text),
  warning: ({ text }) => line(text, "yellow"),
  ended: ({ reason, message, iterations, elapsedMs, usage }) => {
    const [outcome = "", ...nextSteps] = message.split("\n");
    return [
      ...line(outcome, TONES[STANDING[reason]]),
      ...line(`Total: ${plural(iterations, "iteration")}, ${formatDuration(elapsedMs)}, ${describeUsage(usage)}`),
      ...nextSteps.flatMap((step) => line(step)),
    ];
  },
};

/** What the spinner shows for a moment, and `ralph logs` keeps. */
const DETAIL: Wording = {
  turn_started: (event) => line(`[${progress(event.iteration, event)}] started`, "bold"),
  action: ({ text }) => line(`  ${safeLine(text, 200)}`, "dim"),
  retry: ({ reason }) => line(`  Retrying: ${safeLine(reason, 200)}`, "yellow"),
  phase: ({ command }) => (command ? line(`  Checking: ${safeLine(command, 200)}`, "dim") : []),
  turn_ended: ({ stderr }) =>
    stderr ? stderr.split("\n").flatMap((text) => line(`  ${safeLine(text, 500)}`, "red")) : [],
};

export function linesFor(event: LoggedEvent, { detailed = false } = {}): Line[] {
  const wording = MAIN[event.type] ?? (detailed ? DETAIL[event.type] : undefined);
  const lines = (wording as ((event: LoggedEvent) => Line[]) | undefined)?.(event) ?? [];
  const task = event.task ? `${event.task} ` : "";
  return lines.map(({ text, tone }) => ({ text: task + redactSecrets(plainText(text)), tone }));
}

function iterationLines({ record, ...position }: EventOf<"iteration">): Line[] {
  const facts = `${describeTurn(record)}, ${formatDuration(record.durationMs)}, ${describeUsage(record.usage)}`;
  const failing = record.checks.some(({ status }) => status === "failed" || status === "timed_out");
  const tone = failing
    ? "red"
    : record.outcome !== "complete" && (record.errorCount > 0 || record.idle)
      ? "yellow"
      : "green";
  // A finished task has a status line of its own.
  const summary = position.task && record.outcome === "complete" ? "" : safeLine(record.summary, 200);
  return [
    ...line(`[${progress(position.iteration, position)}] ${facts}`, tone),
    ...(summary ? line(`  ${summary}`, "dim") : []),
  ];
}

function describeUsage(usage: Usage | null): string {
  if (usage === null) return "tokens and cost unknown";
  return `${formatCount(totalTokens(usage))} tokens, cost ${formatCost(usage.costUsd)}`;
}

/** In the user's time zone. */
export function clockTime(iso: string): string {
  return new Date(iso).toTimeString().slice(0, 8);
}
