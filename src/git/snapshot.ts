import { existsSync } from "node:fs";
import type { Snapshot } from "../types/git";
import { git, gitLine } from "./client";
import { OWN_PATHS } from "./file-kinds";
import { joinFields, type RawPath, splitFields } from "./names";
import { type IndexFiles, keepIndex, keptIndex, userIndex, withScratchIndex } from "./private-index";
import { type Scan, scanFolder } from "./scan";
import type { Site } from "./site";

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
