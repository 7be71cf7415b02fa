import { proseLines } from "../text/markdown";
import { redactSecrets } from "../text/redact";
import { collapseWhitespace, listSome, plainText, truncate } from "../text/text";
import type { IterationRecord } from "../types/record";
import type { RalphState } from "../types/state";
import { withoutComments } from "./comments";

// How a change is put into words, for a commit or a pull request.

/** Of a subject, and of a body's lines. */
export const COMMIT_WIDTH = 72;
const FILES_NAMED = 12;

/** What tells, in a commit's message, which task of a plan it has done. */
export const TASK_TRAILER = "Ralph-Task";

/** Words that leave a subject hanging when it is cut after them. */
const LOOSE_END =
  /(?:[\s,;:(–—-]+(?:a|an|and|as|at|by|for|from|in|into|is|of|on|or|so|that|the|to|when|which|with)?)+$/i;

/** One line that fits `width`, with secrets masked. It is cut between words, unless a single word is too long. */
export function subjectLine(text: string, width = COMMIT_WIDTH): string {
  const line = collapseWhitespace(redactSecrets(plainText(text.slice(0, 5000)))).replace(/(?<!\.)[.:]$/, "");
  if (line.length <= width) return line;
  const words = line.slice(0, Math.max(0, line.lastIndexOf(" ", width))).replace(LOOSE_END, "");
  return words === "" || words.endsWith(":") ? truncate(line, width) : words;
}

/** A title for all of a loop's work: the first sentence of its prompt, or the titles of its plan's finished tasks. */
export function titleOf(state: RalphState): string {
  const titles = state.tasks
    .filter(({ id, status }) => status === "done" && !isCommentTask(id))
    .map(({ title }) => title);
  if (titles.length > 0) {
    const lists = [5, 4, 3, 2].map((most) => listSome(titles, most));
    const more = titles.length > 1 ? ` and ${titles.length - 1} more` : "";
    const fitting = lists.find((list) => list.length <= COMMIT_WIDTH);
    return fitting ? subjectLine(fitting) : subjectLine(titles[0] ?? "", COMMIT_WIDTH - more.length) + more;
  }
  return subjectLine(firstSentence(withoutComments(state))) || state.name;
}

/** Passes over front matter, and over headings such as "Task" that say nothing. */
export function firstSentence(markdown: string): string {
  const lines = proseLines(
    markdown
      .slice(0, 20_000)
      .replaceAll("\r", "")
      .replace(/^---\n[\s\S]*?\n---\n/, ""),
  )
    .join("\n")
    .replace(/(?<=^[^#\n].*[\w,])\n(?=[a-z])/gm, " ")
    .split("\n")
    .map((line) => line.replace(/^\s*(?:#+|[-*+>]|\d+[.)])\s+(?:\[.\]\s+)?/, "").trim());
  const isEmpty = /^(?:\W*|(?:the |your )?(?:task|prompt|goal|objective|instructions|context|overview|todo):?)$/i;
  const line = lines.find((one) => !isEmpty.test(one)) ?? lines.find(Boolean) ?? "";
  return line.split(/(?<=[^\s.]{2}[.!?])\s+(?=\p{Lu})/u)[0] ?? "";
}

/** Of the task that a plan gets for a review comment. A plan's progress outlives a run, so it names the run. */
export const commentTaskId = (number: number, runId: string): string => `review-${number}-${runId.slice(-6)}`;
export const isCommentTask = (id: string): boolean => /^review-\d+-[0-9a-f]{6}$/.test(id);

type TurnAccount = Pick<IterationRecord, "summary" | "outcome"> & {
  diff: { additions: number; deletions: number } | null;
};

/**
 * What the agent said of its work. A last turn often only mends a detail, so of each stretch up to a "done" this gives
 * the turn that changed the most too.
 */
export function accountOf(turns: TurnAccount[]): string[] {
  const size = ({ diff }: TurnAccount): number => (diff ? diff.additions + diff.deletions : 0);
  const said: string[] = [];
  let largest: TurnAccount | null = null;
  for (const turn of turns) {
    if (turn.summary !== "" && (!largest || size(turn) >= size(largest))) largest = turn;
    if (turn.outcome !== "complete" && turn !== turns.at(-1)) continue;
    said.push(largest?.summary ?? "", turn.summary);
    largest = null;
  }
  return [...new Set(said)].filter(Boolean);
}

export interface CommitText {
  /** Such as `feat(01-02)`. */
  prefix?: string;
  title: string;
  /** Paragraphs on what was done. */
  account: string[];
  files: string[];
  trailers?: string[];
}

export function describeCommit({ prefix, title, account, files, trailers = [] }: CommitText): string {
  const start = prefix ? `${prefix}: ` : "";
  const subject = subjectLine(title, COMMIT_WIDTH - start.length);
  const paragraphs = [
    subject === subjectLine(title, Infinity) ? "" : title,
    ...account,
    files.length > 0 ? `Changes ${listSome(files, FILES_NAMED)}.` : "",
  ];
  // Only ralph says which task a commit has done.
  const body = paragraphs.map((text) =>
    wrapped(redactSecrets(plainText(text))).replaceAll(`${TASK_TRAILER}:`, TASK_TRAILER),
  );
  return [start + subject, ...body, trailers.join("\n")].filter(Boolean).join("\n\n");
}

/** Breaks long lines between words. A list item's further lines are indented. */
function wrapped(text: string): string {
  const lines = text.split("\n").flatMap((line) => {
    // git cuts a patch's message at a rule, and an edited message at a line that starts with a hash.
    if (/^(?:-{3,}|`{3,}\w*)\s*$/.test(line)) return [];
    const broken = [line.replace(/^#+ +/, "").trimEnd()];
    const indent = " ".repeat(Math.min(8, /^\s*(?:[-*+] |\d+[.)] )?/.exec(line)?.[0].length ?? 0));
    for (let last = broken[0] ?? ""; last.length > COMMIT_WIDTH; last = broken.at(-1) ?? "") {
      const fitting = last.lastIndexOf(" ", COMMIT_WIDTH);
      const at = fitting > indent.length ? fitting : last.indexOf(" ", COMMIT_WIDTH);
      if (at === -1) break;
      broken.splice(-1, 1, last.slice(0, at).trimEnd(), indent + last.slice(at).trimStart());
    }
    return broken;
  });
  return lines
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}
