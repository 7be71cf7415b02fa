import { accessSync, constants, existsSync, lstatSync } from "node:fs";
import { isMissing } from "../system/files";
import type { LeftOutFile, Snapshot } from "../types/git";
import { git, gitFailed, gitLine, tryGit } from "./client";
import {
  isSubmodule,
  joinFields,
  onDisk,
  parseEntries,
  RAW_FORMAT,
  type RawPath,
  readable,
  splitFields,
} from "./entries";
import { HUGE_FILE_BYTES, isIgnoreFile, isOwn, isSecret, OWN_PATHS } from "./file-kinds";
import { type IndexFiles, keepIndex, keptIndex, userIndex, withScratchIndex } from "./private-index";
import type { Site } from "./repository";

/**
 * The tree has the shape of the whole repository, so it compares with any commit. It holds only the project folder,
 * so it is the same for as long as that folder is.
 */
export async function takeSnapshot(site: Site): Promise<Snapshot> {
  const kept = keptIndex(site);
  // The kept index is only a cache. If it is damaged, or names objects that `git gc` has pruned, start afresh.
  const quick = existsSync(kept) ? await fromKeptIndex(site, kept).catch(() => null) : null;
  return quick ?? fromUserIndex(site, kept);
}

/** Rereads only the files that changed since the last snapshot. Null when that would not be enough. */
function fromKeptIndex(site: Site, kept: string): Promise<Snapshot | null> {
  return withScratchIndex(site, kept, async (scratch) => {
    if (!existsSync(scratch)) return null;
    const scan = await scanFolder(site, scratch);
    return scan.dependsOnTracking ? null : record(site, scan, { scratch, kept });
  });
}

function fromUserIndex(site: Site, kept: string): Promise<Snapshot> {
  return withScratchIndex(site, userIndex(site), async (scratch) => {
    const [scan, unwanted] = await Promise.all([scanFolder(site, scratch), unwantedEntries(site, scratch)]);
    await removeEntries(site, scratch, unwanted);
    return record(site, scan, { scratch, kept });
  });
}

/** What the user's index may hold and a snapshot may not: ralph's own files, and all outside the project folder. */
async function unwantedEntries(site: Site, index: string): Promise<RawPath[]> {
  const list = async (pathspecs: string[]): Promise<RawPath[]> =>
    splitFields(await git({ cwd: site.root, args: ["ls-files", "-z", "--", ...pathspecs], index }));
  const outside = [":/", `:(top,exclude,literal)${site.prefix}`];
  return (await Promise.all([list(OWN_PATHS), site.prefix ? list(outside) : []])).flat();
}

async function record(site: Site, scan: Scan, files: IndexFiles): Promise<Snapshot> {
  await updateIndex(site, files.scratch, { flags: ["--add", "--remove", "--replace"], paths: scan.add });
  // Deleted files keep their entries in the kept index. One that comes back is then still known to be tracked, even
  // if it is ignored or named like a secret.
  const tree =
    scan.remove.length === 0
      ? await writeTree(site, files.scratch)
      : await withScratchIndex(site, files.scratch, async (index) => {
          await removeEntries(site, index, scan.remove);
          return writeTree(site, index);
        });
  keepIndex(site, files);
  return { tree, leftOut: scan.leftOut };
}

function removeEntries(site: Site, index: string, paths: RawPath[]): Promise<void> {
  // Last first, because git moves up every entry after the one that it removes.
  return updateIndex(site, index, { flags: ["--force-remove"], paths: paths.toReversed() });
}

async function updateIndex(site: Site, index: string, change: { flags: string[]; paths: RawPath[] }): Promise<void> {
  if (change.paths.length === 0) return;
  const args = ["update-index", ...change.flags, "-z", "--stdin"];
  const call = { cwd: site.root, args, index, input: joinFields(change.paths) };
  // Mixed line ends are no reason to go without a snapshot. A second try also gets past a file that was just changing.
  await git(call).catch(() => git({ ...call, settings: ["core.safecrlf=false"] }));
}

export function writeTree(site: Site, index: string): Promise<string> {
  return gitLine({ cwd: site.root, args: ["write-tree"], index });
}

/** What it takes to bring an index up to date with the project folder. */
export interface Scan {
  add: RawPath[];
  remove: RawPath[];
  leftOut: LeftOutFile[];
  /** An indexed file may have to leave, if the user does not track it: it is huge now, or ignore rules changed. */
  dependsOnTracking: boolean;
}

type FileState = "fine" | "gone" | "huge" | "unreadable";

/** Reads no file's content. The two halves of the scan run side by side. */
export async function scanFolder(site: Site, index: string): Promise<Scan> {
  const [changed, others] = await Promise.all([
    git({ cwd: site.root, args: ["diff-files", ...RAW_FORMAT, "--", "."], index }),
    listUntracked(site, index),
  ]);
  const scan: Scan = { add: [], remove: [], leftOut: others.closedFolders, dependsOnTracking: false };
  for (const entry of parseEntries(splitFields(changed)).entries) {
    if (isOwn(entry.path)) continue;
    // After `git add -N`, a file has an entry but is not tracked yet.
    if (entry.letter === "A") sortUntracked(site, entry.path, scan);
    else if (entry.letter === "D") scan.remove.push(entry.path);
    else if (isSubmodule(entry)) scan.add.push(entry.path);
    else sortIndexed(site, entry.path, scan);
  }
  for (const path of others.paths) if (!isOwn(path)) sortUntracked(site, path, scan);
  scan.dependsOnTracking ||= scan.add.some(isIgnoreFile);
  return scan;
}

async function listUntracked(site: Site, index: string): Promise<{ paths: RawPath[]; closedFolders: LeftOutFile[] }> {
  const call = { cwd: site.root, args: ["ls-files", "-z", "--others", "--exclude-standard"], index };
  const { exitCode, stdout, stderr } = await tryGit(call);
  if (exitCode !== 0) throw gitFailed(call, stderr);
  const closedFolders = [...stderr.matchAll(/^warning: could not open directory '(.*)\/': /gm)].map(
    ([, path = ""]): LeftOutFile => ({ path: path.slice(site.prefix.length), why: "unreadable" }),
  );
  return { paths: splitFields(stdout), closedFolders };
}

function sortIndexed(site: Site, path: RawPath, scan: Scan): void {
  const state = stateOf(site, path);
  if (state === "unreadable") scan.leftOut.push({ path: readable(path), why: state });
  else scan[state === "gone" ? "remove" : "add"].push(path);
  if (state === "huge") scan.dependsOnTracking = true;
}

function sortUntracked(site: Site, path: RawPath, scan: Scan): void {
  // git lists a nested repository as a folder, and all else file by file.
  if (path.endsWith("/")) {
    scan.leftOut.push({ path: readable(path.slice(0, -1)), why: "repository" });
    return;
  }
  const state = isSecret(path) ? "secret" : stateOf(site, path);
  if (state === "fine") scan.add.push(path);
  else if (state !== "gone") scan.leftOut.push({ path: readable(path), why: state });
}

export function stateOf(site: Site, path: RawPath): FileState {
  const file = onDisk(site.root, path);
  try {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return "fine";
    if (!stats.isFile()) return "gone";
    accessSync(file, constants.R_OK);
    return stats.size > HUGE_FILE_BYTES ? "huge" : "fine";
  } catch (error) {
    return isMissing(error) ? "gone" : "unreadable";
  }
}
