import { plural } from "../../text/text";
import { formatDuration } from "../../text/units";
import type { TaskRow } from "../../types/plan";
import { safeLine } from "../../views/safe-text";
import { describeSpend, describeTests, TASKS } from "../../views/wording";
import type { Line, Tone } from "../output";
import { tableLines } from "./table";

const SUMMARY_LENGTH = 300;
const TONES: Partial<Record<TaskRow["status"], Tone>> = {
  done: "green",
  failed: "red",
  skipped: "yellow",
  held: "yellow",
};

/** The events that only a plan has. */
export const PLAN_WORDING = {
  task_started: ({ title }: { title: string }): Line[] => [{ text: safeLine(title, 200), tone: "bold" }],
  task_ended: statusLines,
  tasks: ({ rows }: { rows: TaskRow[] }): Line[] => [{ text: "" }, ...taskTable(rows), { text: "" }],
};

function statusLines({ row, reportPath }: { row: TaskRow; reportPath: string | null }): Line[] {
  const { status, iterations, durationMs, tests, commit } = row;
  const { mark, word } = TASKS[status];
  const tone = TONES[status];
  if (status === "skipped") return [{ text: `${mark} ${word}`, tone }];
  if (status === "failed") {
    const report = reportPath ? [{ text: `  Report: ${reportPath}` }] : [];
    return [{ text: `${mark} FAILED: ${safeLine(row.summary, 1000)}`, tone }, ...report];
  }
  const facts = [
    iterations > 0 && `${plural(iterations, "attempt")}, ${formatDuration(durationMs)}`,
    describeSpend(row.usage),
    tests && `tests: ${describeTests(tests) || "none"}`,
    commit && `commit ${commit.slice(0, 8)}`,
  ];
  const summary = firstSentences(safeLine(row.summary, SUMMARY_LENGTH));
  return [
    { text: [`${mark} ${word}`, ...facts].filter(Boolean).join(", "), tone },
    ...(summary ? [{ text: `  ${summary}` }] : []),
  ];
}

function firstSentences(text: string): string {
  return text.split(/(?<=[.!?]) (?=\p{Lu})/u, 2).join(" ");
}

function taskTable(rows: TaskRow[]): Line[] {
  const cells = rows.map(({ id, title, status, iterations, durationMs, usage, tests, commit }) => [
    id,
    status,
    iterations > 0 ? String(iterations) : "",
    iterations > 0 ? formatDuration(durationMs) : "",
    describeSpend(usage),
    tests ? describeTests(tests) : "",
    commit?.slice(0, 8) ?? "",
    title,
  ]);
  const heads = ["Task", "Status", "Tries", "Time", "Used", "Tests", "Commit", "Title"];
  return tableLines(
    heads,
    cells,
    rows.map(({ status }) => TONES[status]),
  );
}
