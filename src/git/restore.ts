import { lstatSync, rmdirSync, rmSync } from "node:fs";
import { unlessMissing } from "../system/files";
import { git, gitFailed, revision, tryGit } from "./client";
import {
  applyEntries,
  type Entry,
  entriesBetween,
  isSubmodule,
  joinFields,
  onDisk,
  parentsOf,
  type RawPath,
  readable,
  splitFields,
} from "./entries";
import { isIgnoreFile, isOwn, isSecret } from "./file-kinds";
import { withScratchIndex } from "./private-index";
import type { Site } from "./repository";
import { stateOf, writeTree } from "./snapshot";

/** Touches only the paths in which the two differ, and of those only what `from` has saved. */
export async function restoreFiles(site: Site, { from, to }: { from: string; to: string }): Promise<void> {
  const entries = (await entriesBetween(site, from, to)).filter((entry) => !isSubmodule(entry) && !isOwn(entry.path));
  const isSaved = await savedFiles(site);
  const added = entries.filter(({ letter }) => letter === "A");
  const modified = entries.filter(({ letter, path }) => letter !== "A" && letter !== "D" && isSaved(path));
  const surplus = entries
    .filter(({ letter, path }) => letter === "D" && isSaved(path) && !mayPredate(site, path))
    .map(({ path }) => path);
  const vacant = (): Entry[] => added.filter(({ path }) => isVacant(site, path));

  const inDoubt = entries.some(({ path }) => isIgnoreFile(path)) ? surplus : [];
  const ignoredBefore = await ignoredAmong(site, inDoubt);
  await write(site, [...modified, ...vacant()]);
  const ignoredAfter = await ignoredAmong(site, inDoubt);
  // What only the restored rules ignore is missing from `to` for that reason, not because it is new.
  for (const path of surplus) if (ignoredBefore.has(path) || !ignoredAfter.has(path)) remove(site, path);
  // A file may take the place of a folder that has just gone, or the reverse.
  await write(site, vacant());
}

/** A snapshot lists, but has not read, a tracked file that is unreadable or that the user told git not to look at. */
async function savedFiles(site: Site): Promise<(path: RawPath) => boolean> {
  const tagged = splitFields(await git({ cwd: site.root, args: ["ls-files", "-z", "-v"] }));
  // S marks skip-worktree, as in a sparse checkout, and a small letter marks assume-unchanged.
  const unseen = new Set(tagged.filter((field) => /^[Sa-z]/.test(field)).map((field) => field.slice("S ".length)));
  return (path) => !unseen.has(path) && ["fine", "huge"].includes(stateOf(site, path));
}

/** A secret or huge file that has been committed since a checkpoint may have been there all along, untracked. */
function mayPredate(site: Site, path: RawPath): boolean {
  return isSecret(path) || stateOf(site, path) === "huge";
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

export interface UndoRequest {
  tree: string;
  from: string;
  to: string;
  /** Paths to leave as they are in `tree`. */
  except?: string[];
}

export async function treeWithout(site: Site, { tree, from, to, except }: UndoRequest): Promise<string> {
  const kept = new Set(except);
  const entries = (await entriesBetween(site, to, from)).filter(({ path }) => !kept.has(readable(path)));
  return withScratchIndex(site, null, async (index) => {
    await git({ cwd: site.root, args: ["read-tree", revision(tree)], index });
    await applyEntries(site, entries, index);
    return writeTree(site, index);
  });
}
