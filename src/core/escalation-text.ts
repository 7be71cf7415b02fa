import { fenced, oneLine, plainText, plural, truncate } from "../text/text";
import { formatCost, formatCount } from "../text/units";
import type { Escalation } from "../types/ending";
import { describeError } from "./error-history";
import { totalTokens } from "./usage";

/** The report as Markdown. Whatever a user, an agent or a tool wrote stands in a code block, so it stays text. */
export function escalationMarkdown(report: Escalation): string {
  const block = (text: string, language = "text"): string => fenced(plainText(text), language);
  const facts = [
    `- Reason: \`${report.reason}\`, after ${plural(report.iterations, "iteration")}`,
    `- Tokens: ${formatCount(totalTokens(report.usage))}; cost: ${formatCost(report.usage.costUsd)}`,
    `- Checkpoint: ${report.checkpointCommit ? `\`${report.checkpointCommit}\`` : "none"}`,
    `- Best iteration: ${report.bestIteration ?? "none"}`,
  ];
  const attempts = report.attempts.map(
    ({ iteration, filesChanged, errorCount, summary }) =>
      `${iteration}. [${plural(filesChanged, "file")}, ${plural(errorCount, "error")}] ${oneLine(summary, 300)}`,
  );
  const parts = [
    "# ralph stopped before the task was done",
    block(report.summary),
    facts.join("\n"),
    "## Next steps",
    ...report.nextSteps.map(({ why, command }) => `${why}:\n\n${block(command, "sh")}`),
    "## Last errors",
    report.lastErrors.length > 0 ? block(report.lastErrors.map(describeError).join("\n")) : "None.",
    "## What each iteration tried",
    attempts.length > 0 ? block(attempts.join("\n")) : "No iteration finished.",
    "## Task",
    block(truncate(report.task, 4000)),
  ];
  return `${parts.join("\n\n")}\n`;
}
