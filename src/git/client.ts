import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../system/run-process";
import { oneLine } from "../text/text";
import { messageOf, RalphError } from "../types/ralph-error";
import { locateRepository } from "./repository";
import { type GitCall, type GitResult, spawnGit } from "./runners";

/** Commands that are spawned directly. Loading and setting up simple-git would put a stop over its time budget. */
const AT_EVERY_STOP = new Set(["diff-files", "ls-files", "update-index", "write-tree", "diff-tree", "commit-tree"]);

/** Variables that are set when ralph is started from a git hook or alias. They would redirect git, or change what it prints. */
const MISLEADING_VARIABLE =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG_PARAMETERS|DIFF_OPTS|EXTERNAL_DIFF|\w+_PATHSPECS)$/;

/** Runs git and gives its output. Any exit but 0 throws `git_failed`. */
export async function git(call: GitCall): Promise<Buffer> {
  const result = await tryGit(call);
  if (result.exitCode !== 0) throw gitFailed(call, result.stderr || `exit code ${result.exitCode}`);
  return result.stdout;
}

/** For a command that prints one line, such as an id. */
export async function gitLine(call: GitCall): Promise<string> {
  return (await git(call)).toString().trim();
}

/** For a question that git answers with exit code 1 when there is no such thing. */
export async function gitLookup(call: GitCall): Promise<string | null> {
  const { exitCode, stdout, stderr } = await tryGit(call);
  if (exitCode === 0) return stdout.toString().trim();
  if (exitCode === 1) return null;
  throw gitFailed(call, stderr);
}

/** Like `git`, but the exit code is the caller's to judge. Throws only when git could not be run. */
export async function tryGit(call: GitCall): Promise<GitResult> {
  const env = { ...gitEnvironment(call.index), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", ...call.env };
  const settings = [...protectiveSettings(call), ...(call.settings ?? [])];
  try {
    const run = AT_EVERY_STOP.has(call.args[0] ?? "") ? spawnGit : (await import("./runners")).runSimpleGit;
    return await run({ ...call, env, settings });
  } catch (error) {
    throw notStarted(call, error);
  }
}

/** The user's environment, which filters, hooks and signing need. */
export function gitEnvironment(index?: string): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !MISLEADING_VARIABLE.test(name));
  return { ...Object.fromEntries(kept), ...(index && { GIT_INDEX_FILE: index }) };
}

export function notStarted(call: GitCall, cause: unknown): RalphError {
  if (!existsSync(call.cwd)) {
    return new RalphError("git_failed", `Cannot run git in ${call.cwd}: the folder is gone. Restore it and try again.`);
  }
  if (findProgram("git") !== null) return gitFailed(call, messageOf(cause));
  return new RalphError("git_missing", "git is not on PATH. Install it from https://git-scm.com and try again.");
}

export function gitFailed({ cwd, args }: GitCall, output: string): RalphError {
  const said = oneLine(output.slice(-2000), 2000);
  return new RalphError("git_failed", `git ${args[0]} failed in ${cwd} (${said}). Fix that and try again.`);
}

/** A branch, commit or tree from a caller, which git must not take for an option. */
export function revision(name: string): string {
  if (name !== "" && !name.startsWith("-")) return name;
  throw new RalphError("git_failed", `"${oneLine(name, 80)}" is not a git revision. Name a commit, branch or tree.`);
}

export const NO_HOOKS = "core.hooksPath=/dev/null";

/** The hooks that git would run for a snapshot or a checkpoint, which are no events of the user's. */
const BOOKKEEPING_HOOKS = ["post-index-change", "reference-transaction"];

/**
 * The settings that keep ralph's bookkeeping to itself. Each is given only where the repository shows a need, because
 * simple-git is slow to vet them.
 */
function protectiveSettings({ cwd, index }: { cwd: string; index?: string }): string[] {
  const repository = locateRepository(cwd);
  if (repository === null) return [];
  const hasHooks = BOOKKEEPING_HOOKS.some((hook) => existsSync(join(repository.commonDir, "hooks", hook)));
  // Writing a split index adds to, and expires, the shared files that the user's index depends on.
  const isSplit = index !== undefined && readdirSync(repository.gitDir).some((name) => name.startsWith("sharedindex."));
  return [...(hasHooks ? [NO_HOOKS] : []), ...(isSplit ? ["core.splitIndex=false"] : [])];
}
