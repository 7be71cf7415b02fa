import { existsSync } from "node:fs";
import type { Snapshot } from "../types/git";
import { git, gitLine } from "./client";
import { OWN_PATHS } from "./file-kinds";
import { joinFields, type RawPath, splitFields } from "./names";
import { keepIndex, keptIndex, userIndex, withScratchIndex } from "./private-index";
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
    return record(site, { ...scan, remove: scan.remove.concat(unwanted) }, { scratch, kept });
  });
}

/** What the user's index may hold and a snapshot may not: ralph's own files, and all outside the project folder. */
async function unwantedEntries(site: Site, index: string): Promise<RawPath[]> {
  const list = async (pathspecs: string[]): Promise<RawPath[]> =>
    splitFields(await git({ cwd: site.root, args: ["ls-files", "-z", "--", ...pathspecs], index }));
  const outside = [":/", `:(top,exclude,literal)${site.prefix}`];
  return (await Promise.all([list(OWN_PATHS), site.prefix ? list(outside) : []])).flat();
}

async function record(site: Site, scan: Scan, files: { scratch: string; kept: string }): Promise<Snapshot> {
  const where = { cwd: site.root, index: files.scratch };
  const update = async (flags: string[], paths: RawPath[]): Promise<void> => {
    if (paths.length === 0) return;
    await git({ ...where, args: ["update-index", ...flags, "-z", "--stdin"], input: joinFields(paths) });
  };
  // Last first, because git moves up every entry after the one that it removes.
  await update(["--force-remove"], scan.remove.toReversed());
  await update(["--add", "--remove", "--replace"], scan.add);
  const tree = await gitLine({ ...where, args: ["write-tree"] });
  keepIndex(site, files);
  return { tree, leftOut: scan.leftOut };
}
