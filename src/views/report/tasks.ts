import { formatDuration } from "../../text/units";
import type { TaskView } from "../overview";
import { describeSpend, describeTests, TASKS } from "../wording";
import { type Content, type Html, html } from "./html";
import { anchorOf, type Iteration, type Report } from "./model";
import { mark, notShown, section } from "./pieces";

const MOST_TASKS = 300;
const HEADS = ["Task", "Status", "Iterations", "Time", "Used", "Tests", "Commit"];

export function taskTable({ overview, iterations }: Report): Content {
  const { tasks } = overview;
  if (tasks.length === 0) return null;
  const lastOf = new Map(iterations.map((iteration) => [iteration.taskId, iteration]));
  // In a plan too long to list, the tasks that went wrong or are at work keep their rows.
  const listed = tasks.filter(({ status }, index) => index < MOST_TASKS / 2 || !["open", "done"].includes(status));
  const rows = (tasks.length > MOST_TASKS ? listed.slice(0, MOST_TASKS) : tasks).map((task) =>
    row(task, lastOf.get(task.id)),
  );
  return section("Tasks", [
    html`<table><thead><tr>${HEADS.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead><tbody>${rows}</tbody></table>`,
    notShown(tasks.length - rows.length, "more task"),
  ]);
}

function row(task: TaskView, last: Iteration | undefined): Html {
  const badge = TASKS[task.status];
  const name = html`<b>${task.title}</b>`;
  const started = task.iterations > 0;
  const cells = [
    started && task.iterations,
    started && formatDuration(task.durationMs),
    describeSpend(task.usage),
    task.tests && describeTests(task.tests),
    task.commit && html`<code>${task.commit.slice(0, 8)}</code>`,
  ];
  return html`<tr><th scope="row">${last ? html`<a href="#${anchorOf(last)}">${name}</a>` : name} <code class="quiet">${task.id}</code>
    ${task.summary && html`<p class="quiet">${task.summary}</p>`}</th>
    <td class="${badge.tone}">${mark(badge)}${badge.word}</td>
    ${cells.map((cell, index) => html`<td data-label="${HEADS[index + 2]}">${cell}</td>`)}</tr>`;
}
