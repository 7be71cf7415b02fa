import type { Diff, GitChange } from "../types/git";
import { git, revision } from "./client";
import { type DiffListener, DiffStream } from "./diff-stream";
import { type Entry, isSubmodule, parseEntries, RAW_FORMAT, statusOf } from "./entries";
import { isLockFile, isSecret } from "./file-kinds";
import { type RawPath, readable } from "./names";
import type { Site } from "./site";

const FILE_PATCH_BYTES = 128 * 1024;
const ALL_PATCH_BYTES = 1024 * 1024;

const PATCH_FORMAT = ["--numstat", "--patch", "-U3", "-M", "-l1000", "--no-color", "--no-ext-diff", "--no-textconv"];

/** One git process gives names, counts and patches. Patches are dropped as they arrive, so memory stays bounded. */
export async function diffTrees(site: Site, from: string, to: string): Promise<Diff> {
  const collector = new ChangeCollector();
  if (revision(from) !== revision(to)) {
    const stream = new DiffStream(collector, FILE_PATCH_BYTES);
    const args = ["diff-tree", "-r", ...RAW_FORMAT, ...PATCH_FORMAT, from, to, "--", "."];
    await git({ cwd: site.root, args, onOutput: (chunk) => stream.write(chunk) });
    stream.end();
  }
  const { changes } = collector;
  const total = (key: "additions" | "deletions"): number => changes.reduce((sum, change) => sum + change[key], 0);
  const stats = { filesChanged: changes.length, additions: total("additions"), deletions: total("deletions") };
  return { changes, stats };
}

class ChangeCollector implements DiffListener {
  readonly changes: GitChange[] = [];
  /** For each section to come, the change that it belongs to. */
  readonly #owners: GitChange[] = [];
  #sectionsSeen = 0;
  #room = ALL_PATCH_BYTES;

  onSummary(fields: RawPath[]): void {
    const { entries, rest: counts } = parseEntries(fields);
    let at = 0;
    for (const entry of entries) {
      const change = describe(entry, counts[at] ?? "");
      // A rename's counts are followed by its two names.
      at += entry.oldPath === undefined ? 1 : 3;
      this.changes.push(change);
      this.#owners.push(change);
      // A file that became a link, or the reverse, is printed as a deletion and an addition.
      if (entry.letter === "T") this.#owners.push(change);
    }
  }

  onSection(text: string | null): void {
    const change = this.#owners[this.#sectionsSeen++];
    if (!change || change.omitted) return;
    const hunks = text === null ? null : hunksOf(text);
    if (hunks === null || hunks.length > this.#room) {
      change.omitted = hunks === null ? "huge" : "overflow";
      change.patch = "";
      return;
    }
    this.#room -= hunks.length;
    change.patch += readable(hunks);
  }
}

function describe(entry: Entry, counts: string): GitChange {
  const [additions, deletions] = counts.split("\t", 2);
  const omitted = whyOmitted(entry, { binary: additions === "-" });
  return {
    path: readable(entry.path),
    ...(entry.oldPath === undefined
      ? { status: statusOf(entry) }
      : { status: "renamed", oldPath: readable(entry.oldPath) }),
    additions: Number(additions) || 0,
    deletions: Number(deletions) || 0,
    patch: "",
    ...(omitted && { omitted }),
  };
}

function whyOmitted(entry: Entry, { binary }: { binary: boolean }): GitChange["omitted"] {
  if (isSubmodule(entry)) return "submodule";
  if (isSecret(entry.path) || isSecret(entry.oldPath ?? "")) return "secret";
  if (isLockFile(entry.path)) return "lockfile";
  return binary ? "binary" : undefined;
}

function hunksOf(section: string): string {
  const start = section.indexOf("\n@@ ");
  // With diff.suppressBlankEmpty, an empty line of context comes without its space.
  return start < 0 ? "" : section.slice(start + 1).replace(/\n(?=\n)/g, "\n ");
}
