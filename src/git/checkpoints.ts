import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckpointRequest } from "../types/git";
import type { GitCall } from "./call";
import { git, gitLine, revision, tryGit } from "./client";
import { commitMessage, RALPH_IDENTITY } from "./identity";
import { loopRef } from "./refs";
import type { Site } from "./site";

export async function saveCheckpoint(site: Site, request: CheckpointRequest): Promise<string> {
  const ref = loopRef(site.loopId, request.label);
  const parents = request.parent === null ? [] : ["-p", revision(request.parent)];
  const commit = await gitLine({
    cwd: site.root,
    args: ["commit-tree", "--no-gpg-sign", ...parents, revision(request.tree)],
    input: commitMessage(request.message),
    env: RALPH_IDENTITY,
  });
  if (!writeLooseRef(join(site.commonDir, ref), commit)) {
    await updateRefs(site, [ref], { cwd: site.root, args: ["update-ref", ref, commit], env: RALPH_IDENTITY });
  }
  return commit;
}

/**
 * Does what `git update-ref` does, by git's own locking rule, and spares each stop a process. It makes no folder, so it
 * works only where git has already put a ref of this loop in a file. False leaves the job to git.
 */
function writeLooseRef(path: string, commit: string): boolean {
  try {
    writeFileSync(`${path}.lock`, `${commit}\n`, { flag: "wx" });
    renameSync(`${path}.lock`, path);
    return true;
  } catch {
    return false;
  }
}

/** Iterations in the order of their numbers, then words. */
export async function listLabels(site: Site): Promise<string[]> {
  const args = ["for-each-ref", "--sort=version:refname", "--format=%(refname:lstrip=3)", loopRef(site.loopId)];
  return (await gitLine({ cwd: site.root, args })).split("\n").filter(Boolean);
}

export async function deleteCheckpoints(site: Site): Promise<void> {
  const refs = (await listLabels(site)).map((label) => loopRef(site.loopId) + label);
  if (refs.length === 0) return;
  const input = refs.map((ref) => `delete ${ref}\n`).join("");
  await updateRefs(site, refs, { cwd: site.root, args: ["update-ref", "--stdin"], input });
}

/** Only this loop writes these refs, so a lock that outlasts git's own wait was left by a killed process. */
async function updateRefs(site: Site, refs: string[], call: GitCall): Promise<void> {
  const { exitCode, stderr } = await tryGit(call);
  if (exitCode === 0) return;
  if (stderr.includes("File exists")) {
    for (const ref of refs) rmSync(join(site.commonDir, `${ref}.lock`), { force: true });
  }
  await git(call);
}
