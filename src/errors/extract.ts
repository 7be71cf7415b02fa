import type { ExtractedError } from "../types/errors";
import { countLines } from "./counts";
import { entriesOf, errorFrom } from "./entries";
import type { Finding, Format } from "./finding";
import { foldersOf } from "./folders";
import { FORMATS } from "./formats";
import { GENERAL_READINGS } from "./general";
import { Log } from "./log";
import { projectPath } from "./paths";
import { type Stream, streamsOf } from "./streams";

export interface ExtractOptions {
  /** Left out or null, it is unknown, and only what is surely a failure is reported. */
  exitCode?: number | null;
  /** The folder that the command ran in. Paths inside it are made relative to it. */
  cwd?: string;
}

type Reader = (formats: readonly Format[]) => Finding[];

/** The errors in a command's output: none when it passed, and at least one when it failed. */
export function extractErrors(output: string, { exitCode, cwd }: ExtractOptions = {}): ExtractedError[] {
  if (exitCode === 0) return [];
  const failed = typeof exitCode === "number";
  const streams = streamsOf(output).map((stream) => ({ lines: stream.lines, read: readerOf(stream, cwd) }));
  const findings = streams.flatMap(({ lines, read }) => withoutLoggedTraces(read(FORMATS), lines, failed));
  const errors = findings.filter(({ kind }) => kind !== "warning");
  if (errors.length > 0 || !failed) return entriesOf(errors, cwd);

  for (const reading of GENERAL_READINGS) {
    const guesses = reading === "warnings" ? findings : streams.flatMap(({ read }) => read([reading]));
    if (guesses.length > 0) return entriesOf(guesses, cwd);
  }
  return [errorFrom({ message: `The command exited with code ${exitCode} and printed nothing.` })];
}

function readerOf(stream: Stream, cwd: string | undefined): Reader {
  const log = new Log(stream.lines, cwd);
  const folders = foldersOf(log);
  const resolved = (finding: Finding): Finding => {
    const folder = cwd === undefined ? stream.folder : (folders[finding.at] ?? stream.folder);
    return { ...finding, file: finding.file ? projectPath(finding.file, cwd, folder) : undefined };
  };
  return (formats) =>
    formats
      .flatMap((format) => format(log))
      .sort((a, b) => a.at - b.at)
      .map(resolved);
}

/** Tests log the exceptions that they provoke. Where a runner gave its verdict, a trace is not one more error. */
function withoutLoggedTraces(findings: Finding[], lines: readonly string[], failed: boolean): Finding[] {
  if (!findings.some(({ kind }) => kind === "trace")) return findings;
  const hasVerdict = findings.some(({ kind }) => kind === "test") || (!failed && countLines(lines) !== null);
  return hasVerdict ? findings.filter(({ kind }) => kind !== "trace") : findings;
}
