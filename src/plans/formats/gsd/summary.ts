import { proseLines } from "../../../text/markdown";
import { digest } from "../../../text/text";
import { readIfPresent } from "./files";
import { readFrontMatter } from "./front-matter";

export interface Summary {
  path: string;
  verdict: "done" | "blocked" | "halted" | "failed";
  /** A status that GSD counts as done though it reads as unfinished. */
  doubtfulStatus: string | null;
  /** The files that it says were created. */
  created: string[];
  mark: string;
}

/** The first of these files that exists. */
export function readSummary(paths: readonly string[]): Summary | null {
  for (const path of paths) {
    const text = readIfPresent(path);
    if (text === null) continue;
    const matter = readFrontMatter(text);
    const status = matter.text("status")?.toLowerCase() ?? "";
    const stopped = (["blocked", "halted"] as const).find((word) => status.split(/[^\w-]/, 1)[0] === word);
    return {
      path,
      verdict: stopped ?? (selfCheckFailed(matter.body) ? "failed" : "done"),
      doubtfulStatus: status === "checkpoint-ready" || status === "blocked-at-checkpoint" ? status : null,
      created: matter.under("key_files").list("created"),
      mark: digest(text),
    };
  }
  return null;
}

/** The last self-check counts. Its result is in the heading, or on the next line under a bare one. */
function selfCheckFailed(body: string): boolean {
  const lines = proseLines(body).filter((line) => line.trim() !== "");
  const heading = /^#{1,6}[\s*]*Self[- ]Check/i;
  const index = lines.findLastIndex((line) => heading.test(line));
  if (index < 0) return false;
  const result = lines[index]?.replace(heading, "") ?? "";
  return /^\W*(?:(?:result|status)\W+)?FAILED\b/i.test(/\w/.test(result) ? result : (lines[index + 1] ?? ""));
}
