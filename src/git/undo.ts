import { git, revision } from "./client";
import { applyEntries, entriesBetween } from "./entries";
import { readable } from "./names";
import { withScratchIndex } from "./private-index";
import type { Site } from "./site";
import { writeTree } from "./snapshot";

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
