import { git, revision } from "./client";
import { applyEntries, entriesBetween } from "./entries";
import { withScratchIndex } from "./private-index";
import type { Site } from "./site";
import { writeTree } from "./snapshot";

export interface UndoRequest {
  tree: string;
  from: string;
  to: string;
}

export async function treeWithout(site: Site, { tree, from, to }: UndoRequest): Promise<string> {
  const entries = await entriesBetween(site, to, from);
  return withScratchIndex(site, null, async (index) => {
    await git({ cwd: site.root, args: ["read-tree", revision(tree)], index });
    await applyEntries(site, entries, index);
    return writeTree(site, index);
  });
}
