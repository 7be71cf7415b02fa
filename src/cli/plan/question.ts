import { isCancel, select } from "@clack/prompts";
import type { AskAboutFailure, Choice } from "../../plans/run/context";
import { safeLine } from "../../views/safe-text";

const OPTIONS: { value: Choice; label: string; hint: string }[] = [
  { value: "retry", label: "Retry", hint: "more attempts, from the files as they are now" },
  { value: "skip", label: "Skip", hint: "set its work aside, and go on with the rest" },
  { value: "abort", label: "Abort", hint: "stop here; the next run goes on with this task" },
];

export const askAboutFailure: AskAboutFailure = async ({ taskId, signal }) => {
  const answer = await select({ message: `${safeLine(taskId, 80)} failed. What now?`, options: OPTIONS, signal });
  return isCancel(answer) ? null : answer;
};
