import { countLines } from "./counts";
import type { Finding } from "./finding";
import type { Log } from "./log";

const WARNINGS_ARE_FATAL =
  /^(?:ESLint found too many warnings|error: warnings found and -Werror|Exceeded maximum number of warnings|Max warnings exceeded| {2}[×✖] Some warnings were emitted)/;

/** Of everything that the formats found, in the order printed, what failed the run. */
export function sift(findings: readonly Finding[], log: Log, failed: boolean): Finding[] {
  const has = (kind: Finding["kind"]): boolean => findings.some((finding) => finding.kind === kind);
  const warningsCount = has("warning") && log.original.some((line) => WARNINGS_ARE_FATAL.test(line));
  // Tests log the exceptions that they provoke. Where a runner gave its ending, a trace is not one more error.
  const tracesCount = has("trace") && !has("test") && (failed || countLines(log.original) === null);
  const counts = ({ kind }: Finding): boolean =>
    (kind !== "warning" || warningsCount) && (kind !== "trace" || tracesCount);
  return withoutSummaries(findings.filter(counts));
}

function withoutSummaries(findings: readonly Finding[]): Finding[] {
  const kept: Finding[] = [];
  for (const finding of findings) {
    const { summaryOf } = finding;
    if (!summaryOf || (kept.at(-1)?.at ?? -1) < summaryOf.from) kept.push(finding);
    else if (summaryOf.test) {
      const explained = kept.splice(kept.findLastIndex(({ at }) => at < summaryOf.from) + 1);
      for (const each of explained)
        kept.push({
          ...each,
          message: `${summaryOf.test}: ${each.message}`,
          title: [summaryOf.test, each.title].filter(Boolean).join(": "),
        });
    }
  }
  return kept;
}
