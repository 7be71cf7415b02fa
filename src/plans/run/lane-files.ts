import { cpSync, existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { readBaseline, writeBaseline } from "../../execution/baseline";
import { editedUsersFiles } from "../../execution/branch-commit";
import type { Loop } from "../../execution/loop";
import { git, tryGit } from "../../git/client";
import { readable, splitFields } from "../../git/names";
import { worktreeAround } from "../../runner/worktree";
import { relativePath } from "../../system/paths";
import { safeName } from "../../text/text";
import type { GitProgress } from "../../types/state";
import type { Plan } from "../plan";
import type { Job } from "./context";

// What git alone would not carry into a lane, or out of it.

/** git brings no ignored file into a worktree, and a planning folder often is one. */
export async function bringIgnoredInputs({ root, path, format }: Plan, workDir: string): Promise<void> {
  if (format !== "gsd") return;
  const folder = relativePath(root, path);
  const { exitCode } = await tryGit({ cwd: workDir, args: ["check-ignore", "--quiet", "--no-index", `./${folder}/`] });
  if (exitCode === 0)
    cpSync(path, join(workDir, folder), { recursive: true, dereference: true, preserveTimestamps: true });
}

/** Nor does a merge bring back a summary that was not committed, and without it the task would run again. */
export function bringBackSummary({ plan, task }: Job, workDir: string): void {
  if (workDir === plan.root || plan.objectionsTo(task, plan.root).length === 0) return;
  for (const file of task.gsd?.summaryFiles ?? []) {
    if (existsSync(join(workDir, file))) cpSync(join(workDir, file), join(plan.root, file));
  }
}

/**
 * Copies back the other uncommitted planning files that the agent wrote, such as GSD's deferred-items.md. One that has
 * changed in both places gets the task's id in its name. Gives what to tell the user.
 */
export async function bringBackNotes({ home, plan, task }: Job, workDir: string): Promise<string[]> {
  const openedAt = statSync(join(worktreeAround(home.store.root, workDir).path, ".git")).mtimeMs;
  const args = ["--literal-pathspecs", "ls-files", "-z", "--others", "--", relativePath(plan.root, plan.path)];
  const offLimits = new Set([...(plan.sharedFiles ?? []), ...plan.tasks.map(({ gsd }) => gsd?.planFile)]);
  const notices: string[] = [];
  for (const file of splitFields(await git({ cwd: workDir, args })).map(readable)) {
    const [from, to] = [join(workDir, file), join(plan.root, file)];
    const written = lstatSync(from, { throwIfNoEntry: false });
    if (offLimits.has(file) || !written?.isFile() || written.mtimeMs < openedAt) continue;
    const theirs = statSync(to, { throwIfNoEntry: false });
    if (theirs?.isFile() && readFileSync(to).equals(readFileSync(from))) continue;
    const clashes = theirs !== undefined && theirs.mtimeMs >= openedAt;
    const name = clashes ? `${file}.${safeName(task.id)}` : file;
    cpSync(from, join(plan.root, name));
    if (clashes) notices.push(`${file} has changed meanwhile, so this task's version is ${posix.basename(name)}.`);
  }
  return notices;
}

/** In a lane the files that were uncommitted are those of --setup. One that the task has changed is its work. */
export async function releaseSetupFiles({ home }: Job, loop: Loop, progress: GitProgress | null): Promise<void> {
  if (loop.workDir === home.workDir) return;
  const edited = new Set(await editedUsersFiles(loop, progress));
  if (edited.size === 0) return;
  const baseline = readBaseline(loop);
  writeBaseline(loop, { ...baseline, uncommitted: baseline.uncommitted.filter((path) => !edited.has(path)) });
}
