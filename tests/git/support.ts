import { chmodSync, existsSync, readFileSync, truncateSync } from "node:fs";
import { resolve } from "node:path";
import { openWorkspace } from "../../src/git/workspace";
import type { Project } from "../support/project";

export const onWindows = process.platform === "win32";

export function open(project: { root: string }, loopId = "loop") {
  const workspace = openWorkspace(project.root, loopId);
  if (!workspace) throw new Error(`${project.root} is not in a repository`);
  return workspace;
}

export function filesIn(project: Project, tree: string) {
  return project.git("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree).split("\0").filter(Boolean);
}

/** A snapshot held by a checkpoint, as a loop takes them. */
export async function save(project: Project, label = "0") {
  const workspace = open(project);
  const { tree } = await workspace.snapshot();
  return workspace.checkpoint({ tree, label, parent: null, message: `iteration ${label}` });
}

export async function rollBack(project: Project, to: string) {
  await open(project).restore({ from: (await open(project).snapshot()).tree, to });
}

/** Everything of the user's that git keeps, the index byte for byte. */
export function userState(project: Project) {
  const index = resolve(project.root, project.git("rev-parse", "--git-path", "index"));
  return {
    index: existsSync(index) ? readFileSync(index).toString("hex") : null,
    status: project.git("--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=all"),
    refs: project.git("for-each-ref", "refs/heads", "refs/tags", "refs/stash"),
  };
}

export function addHook(project: Project, name: string, script: string) {
  project.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(project.path(`.git/hooks/${name}`), 0o755);
}

/** A file of this size that takes no room on the disk. */
export function grow(project: Project, file: string, megabytes: number) {
  project.write({ [file]: "" });
  truncateSync(project.path(file), megabytes * 1024 * 1024);
}
