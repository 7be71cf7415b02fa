import { fenced, oneLine, plainText, plural, truncate } from "../../text/text";
import type { Diff, DiffStats, GitChange } from "../../types/git";

const WHY_OMITTED: Record<NonNullable<GitChange["omitted"]>, string> = {
  lockfile: "lock file",
  binary: "binary",
  huge: "too large",
  secret: "may hold secrets",
  submodule: "submodule",
  overflow: "too many changes",
};

const MOST_FILES = 30;
const LONGEST_LINE = 300;
/** Less than this of a patch says nothing. */
const SHORTEST_PATCH = 200;

export function describeStats({ filesChanged, additions, deletions }: DiffStats): string {
  return `${plural(filesChanged, "file")}, +${additions} -${deletions}`;
}

export function describeChange(change: GitChange): string {
  const path = change.oldPath === undefined ? change.path : `${change.oldPath} -> ${change.path}`;
  const omitted = change.omitted ? `; ${WHY_OMITTED[change.omitted]}, not shown` : "";
  return `${oneLine(path, 240)} (${change.status}, +${change.additions} -${change.deletions}${omitted})`;
}

/** A line for each file and as much of the patches as fits in `room` characters. `command` prints the whole diff. */
export function formatDiff(diff: Diff, { room, command }: { room: number; command: string | null }): string {
  if (diff.stats.filesChanged === 0) return "## Changes in the last turn\nNone.";
  const heading = `## Changes in the last turn (${describeStats(diff.stats)})`;
  const pointer = (files: number): string =>
    `${files > 0 ? `${plural(files, "file")} not shown` : "Shortened"}.${command ? ` Full diff: ${command}` : ""}`;
  let free = room - heading.length - pointer(diff.stats.filesChanged).length - 40;

  const listed: { title: string; patch: string }[] = [];
  for (const change of diff.changes.slice(0, MOST_FILES)) {
    const title = `=== ${describeChange(change)}`;
    if (title.length >= free) break;
    listed.push({ title, patch: plainText(change.patch).trimEnd() });
    free -= title.length + 1;
  }

  // Small patches first, so that what they leave of their share goes to the large ones.
  let shortened = diff.changes.some((change) => change.omitted === "overflow" || change.omitted === "huge");
  listed
    .toSorted((a, b) => a.patch.length - b.patch.length)
    .forEach((file, index) => {
      const share = Math.min(free, Math.max(SHORTEST_PATCH, Math.floor(free / (listed.length - index))));
      const fitted = fitPatch(file.patch, share - 1);
      shortened ||= fitted !== file.patch;
      file.patch = fitted;
      if (fitted !== "") free -= fitted.length + 1;
    });

  const body = listed.flatMap(({ title, patch }) => (patch === "" ? [title] : [title, patch])).join("\n");
  const unlisted = diff.stats.filesChanged - listed.length;
  const text = [heading, body && fenced(body, "diff"), (shortened || unlisted > 0) && pointer(unlisted)].filter(
    Boolean,
  );
  const whole = text.join("\n");
  // A long run of backticks in a patch makes the fence longer than was allowed for.
  return whole.length <= room ? whole : `${heading}\n${pointer(diff.stats.filesChanged)}`;
}

function fitPatch(patch: string, room: number): string {
  const lines = patch.split("\n").map((line) => truncate(line, LONGEST_LINE));
  const whole = lines.join("\n");
  if (whole.length <= room) return whole;
  const cut = whole.lastIndexOf("\n", room - 2);
  return cut > 0 ? `${whole.slice(0, cut)}\n…` : "";
}
