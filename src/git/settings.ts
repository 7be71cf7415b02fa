import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { locateRepository } from "./locate";

export const NO_HOOKS = "core.hooksPath=/dev/null";

/** The hooks that git would run for a snapshot or a checkpoint, which are no events of the user's. */
const BOOKKEEPING_HOOKS = ["post-index-change", "reference-transaction"];

/**
 * The settings that keep ralph's bookkeeping to itself. Each is given only where the repository shows a need, because
 * simple-git is slow to vet them.
 */
export function protectiveSettings({ cwd, index }: { cwd: string; index?: string }): string[] {
  const repository = locateRepository(cwd);
  if (repository === null) return [];
  const hasHooks = BOOKKEEPING_HOOKS.some((hook) => existsSync(join(repository.commonDir, "hooks", hook)));
  // Writing a split index adds to, and expires, the shared files that the user's index depends on.
  const isSplit = index !== undefined && readdirSync(repository.gitDir).some((name) => name.startsWith("sharedindex."));
  return [...(hasHooks ? [NO_HOOKS] : []), ...(isSplit ? ["core.splitIndex=false"] : [])];
}
