import { OWN_REFLOG_ACTIONS, runProcess } from "../system/run-process";
import { plainText } from "../text/text";
import type { CommitOutcome, CommitRequest } from "../types/git";
import { messageOf, RalphError } from "../types/ralph-error";
import { resolveCommit } from "./checkpoints";
import { git, gitEnvironment, gitLine, notStarted, tryGit } from "./client";
import {
  applyEntries,
  type Entry,
  entriesBetween,
  parentsOf,
  parseEntries,
  RAW_FORMAT,
  readable,
  splitFields,
} from "./entries";
import { isOwn } from "./file-kinds";
import { commitMessage, fallbackIdentity } from "./identity";
import { userIndex, withScratchIndex } from "./private-index";
import type { Project } from "./repository";
import { asOptions, type GitCall } from "./runners";
import { takeSnapshot, writeTree } from "./snapshot";
import { indexIsFree, staleIndexLock, whyBusy } from "./status";

/** The commit is made from a scratch index. The user's own is touched only once the commit exists. */
export async function commitChanges(
  project: Project,
  request: CommitRequest,
  settings: string[],
): Promise<CommitOutcome> {
  const locked = await staleIndexLock(project);
  if (locked !== null) return { kind: "failed", output: locked, needsUser: true };
  const busy = await whyBusy(project);
  if (busy !== null) return { kind: "failed", output: `Nothing was committed. ${busy}` };

  const [snapshot, head] = await Promise.all([takeSnapshot(project), resolveCommit(project.root, "HEAD")]);
  const isWanted = allBut([...request.exclude, ...snapshot.leftOut.map((file) => file.path)]);
  const base = head ?? (await withScratchIndex(project, null, (index) => writeTree(project, index)));
  const entries = (await entriesBetween(project, base, snapshot.tree)).filter(isWanted);
  if (request.rewrite) entries.push(await rewritten(project, base, request.rewrite));
  if (entries.length === 0) return { kind: "nothing" };

  const { ok, output, died } = await withScratchIndex(project, userIndex(project), async (index) => {
    // Starting from the user's index keeps its file times and its sparse-checkout marks.
    await git({ cwd: project.root, args: ["read-tree", "--reset", base], index });
    await applyEntries(project, entries, index);
    const args = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
    return gitAsUser({
      cwd: project.root,
      args,
      index,
      settings,
      input: commitMessage(request.message),
      signal: request.signal,
    });
  });
  // Interrupted in its post-commit hook, git has already made the commit.
  const commit = await resolveCommit(project.root, "HEAD");
  if (commit === null || (!ok && commit === head)) return { kind: "failed", output, ...(died && { needsUser: true }) };
  await catchUpUserIndex(project, {
    commit,
    isWanted: (entry) => isWanted(entry) || readable(entry.path) === request.rewrite?.path,
  });
  return { kind: "committed", commit };
}

async function rewritten(project: Project, base: string, file: NonNullable<CommitRequest["rewrite"]>): Promise<Entry> {
  const cwd = project.root;
  const [mode = ""] = (await gitLine({ cwd, args: ["--literal-pathspecs", "ls-tree", base, "--", file.path] })).split(
    " ",
  );
  const blob = await gitLine({
    cwd,
    args: ["hash-object", "-w", `--path=${file.path}`, "--stdin"],
    input: file.contents,
  });
  return { letter: "M", path: Buffer.from(file.path).toString("latin1"), mode, oldMode: mode, blob, oldBlob: "" };
}

/** What would fail any commit, whatever it held. Null when nothing is known to. */
export async function whyNoCommit(project: Project, signal: AbortSignal): Promise<string | null> {
  const cwd = project.root;
  const locked = await staleIndexLock(project);
  if (locked !== null) return locked;
  const signs = await tryGit({ cwd, args: ["config", "--type=bool", "commit.gpgSign"] });
  if (signs.stdout.toString().trim() !== "true") return null;
  const tree = await withScratchIndex(project, null, (index) => writeTree(project, index));
  const { ok, output } = await gitAsUser({ cwd, args: ["commit-tree", "-S", "-m", "ralph: signing", tree], signal });
  return ok || signal.aborted ? null : `Signing fails: ${output}`;
}

function allBut(paths: string[]): (entry: Entry) => boolean {
  const excluded = new Set(paths.map((path) => path.replace(/\/$/, "")));
  return (entry) => {
    const path = readable(entry.path);
    return !isOwn(path) && ![path, ...parentsOf(path)].some((part) => excluded.has(part));
  };
}

/** Puts a new commit's files in the user's index. Otherwise `git status` would show the commit as staged in reverse. */
async function catchUpUserIndex(
  project: Project,
  { commit, isWanted }: { commit: string; isWanted: (entry: Entry) => boolean },
): Promise<void> {
  const args = ["diff-index", "--cached", "-R", "--no-renames", ...RAW_FORMAT, commit, "--", "."];
  const entries = parseEntries(splitFields(await git({ cwd: project.root, args }))).entries.filter(isWanted);
  await indexIsFree(project);
  await applyEntries(project, entries).catch((cause: unknown) => {
    const message = `Commit ${commit} was made, but the index is behind it until you run "git reset".`;
    throw new RalphError("git_failed", `${message} ${messageOf(cause)}`, { cause });
  });
  await tryGit({ cwd: project.root, args: ["update-index", "-q", "--refresh"] });
}

/** Git exits with 1 when a hook refuses, and with this for a fault of its own. */
const GIT_DIED = 128;
const OUTPUT_BYTES = 256 * 1024;

interface UserCall extends Pick<GitCall, "cwd" | "args" | "index" | "settings"> {
  input?: string;
  signal?: AbortSignal;
}

/**
 * Runs a git command that moves a branch, with the user's hooks, identity and signing. A hook can be a whole test
 * suite, so it is run like a check: its output is bounded, and an abort ends every process that it started.
 */
export async function gitAsUser(call: UserCall): Promise<{ ok: boolean; output: string; died?: boolean }> {
  let tail = Buffer.alloc(0);
  const outcome = await runProcess({
    program: "git",
    args: [...asOptions([...(await fallbackIdentity(call.cwd)), ...(call.settings ?? [])]), ...call.args],
    cwd: call.cwd,
    env: {
      ...gitEnvironment(call.index),
      GIT_REFLOG_ACTION: OWN_REFLOG_ACTIONS[call.args[0] === "merge" ? "landing" : "ralph"],
    },
    input: call.input,
    signal: call.signal,
    onOutput: (chunk) => {
      tail = Buffer.concat([tail, chunk]).subarray(-OUTPUT_BYTES);
    },
  });
  if (outcome.kind === "not_started") throw notStarted(call, outcome.error);
  if (outcome.kind !== "exited") return { ok: false, output: `git ${call.args[0]} was interrupted.` };
  if (outcome.exitCode === 0) return { ok: true, output: "" };
  const silent = `git ${call.args[0]} failed and printed nothing. A hook may have refused it.`;
  return { ok: false, output: plainText(tail.toString()).trim() || silent, died: outcome.exitCode === GIT_DIED };
}
