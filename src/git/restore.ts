import { lstatSync, rmdirSync, rmSync } from "node:fs";
import { unlessMissing } from "../system/files";
import { git, gitFailed, tryGit } from "./client";
import { applyEntries, type Entry, entriesBetween, isSubmodule } from "./entries";
import { isIgnoreFile, isOwn, isSecret } from "./file-kinds";
import { joinFields, onDisk, parentsOf, type RawPath, splitFields } from "./names";
import { withScratchIndex } from "./private-index";
import { stateOf } from "./scan";
import type { Site } from "./site";

/** Touches only the paths in which the two differ, and of those only what `from` has saved. */
export async function restoreFiles(site: Site, { from, to }: { from: string; to: string }): Promise<void> {
  const entries = (await entriesBetween(site, from, to)).filter((entry) => !isSubmodule(entry) && !isOwn(entry.path));
  const added = entries.filter(({ letter }) => letter === "A");
  const saved = entries.filter(({ letter, path }) => letter !== "A" && isSaved(site, path));
  const modified = saved.filter(({ letter }) => letter !== "D");
  // A secret that was committed since `to` may well have been there before, untracked.
  const surplus = saved.filter(({ letter, path }) => letter === "D" && !isSecret(path)).map(({ path }) => path);

  const rulesChange = entries.some(({ path }) => isIgnoreFile(path));
  const ignoredBefore = await ignoredAmong(site, rulesChange ? surplus : []);
  await write(site, modified);
  await write(
    site,
    added.filter(({ path }) => isIgnoreFile(path) && isVacant(site, path)),
  );
  const ignoredAfter = await ignoredAmong(site, rulesChange ? surplus : []);
  // What only the restored rules ignore is missing from `to` for that reason, not because it is new.
  for (const path of surplus) if (ignoredBefore.has(path) || !ignoredAfter.has(path)) remove(site, path);
  await write(
    site,
    added.filter(({ path }) => isVacant(site, path)),
  );
}

/** A snapshot lists, but has not read, a tracked file that is unreadable or outside a sparse checkout. */
function isSaved(site: Site, path: RawPath): boolean {
  const state = stateOf(site, path);
  return state === "fine" || state === "huge";
}

/** Whatever stands at a path that the snapshot lacks, or in place of a folder above it, was left out of it. */
function isVacant(site: Site, path: RawPath): boolean {
  const look = (part: RawPath) => unlessMissing(() => lstatSync(onDisk(site.root, part)));
  return parentsOf(path).every((parent) => look(parent)?.isDirectory() ?? true) && look(path) === null;
}

async function ignoredAmong(site: Site, paths: RawPath[]): Promise<Set<RawPath>> {
  if (paths.length === 0) return new Set();
  // The dot keeps a name that starts with a colon from being read as a pattern.
  const input = joinFields(paths.map((path) => `./${path}`));
  const call = { cwd: site.root, args: ["check-ignore", "--no-index", "-z", "--stdin"], input };
  const { exitCode, stdout, stderr } = await tryGit(call);
  if (exitCode > 1) throw gitFailed(call, stderr);
  return new Set(splitFields(stdout).map((path) => path.slice("./".length)));
}

async function write(site: Site, entries: Entry[]): Promise<void> {
  if (entries.length === 0) return;
  await withScratchIndex(site, null, async (index) => {
    await applyEntries(site, entries, index);
    await git({ cwd: site.root, args: ["checkout-index", "--all", "--force"], index });
  });
}

function remove(site: Site, path: RawPath): void {
  rmSync(onDisk(site.root, path), { force: true });
  try {
    for (const parent of parentsOf(path).reverse()) rmdirSync(onDisk(site.root, parent));
  } catch {
    // The folder holds other files.
  }
}
