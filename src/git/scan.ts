import { accessSync, constants, lstatSync } from "node:fs";
import { isMissing } from "../system/files";
import type { LeftOutFile } from "../types/git";
import { git, gitFailed, tryGit } from "./client";
import { isSubmodule, parseEntries, RAW_FORMAT } from "./entries";
import { HUGE_FILE_BYTES, isIgnoreFile, isOwn, isSecret } from "./file-kinds";
import { onDisk, type RawPath, readable, splitFields } from "./names";
import type { Site } from "./site";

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
