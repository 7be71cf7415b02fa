import { isMidTurn } from "../core/lifecycle";
import { ownerOf } from "../core/next-steps";
import type { Workspace } from "../git/workspace";
import { maskedLine } from "../text/redact";
import { listSome, plural } from "../text/text";
import type { Head, HeadMove, Span } from "../types/git";
import type { Checkpoints, RalphState } from "../types/state";
import { latestFiles } from "./checkpoints";
import type { Loop } from "./loop";
import { changeLoop } from "./store";

// A loop knows where it left HEAD. What other people have committed since goes into its starting point too, so that
// the difference between that and its files stays its own work.

export interface Followed {
  state: RalphState;
  /** For the user. */
  notices: string[];
}

/** Catches up with HEAD, and saves what it finds. It starts no process while HEAD is where it was. */
export async function followHead(loop: Loop, state: RalphState): Promise<Followed> {
  const { workspace } = loop;
  if (!workspace || !state.git) return { state, notices: [] };
  const head = await workspace.position();
  const known = state.git.head;
  if (known?.branch === head.branch && known.commit === head.commit) return { state, notices: [] };
  const move = known && (await moveSince(workspace, state, { known, head }));
  const moved = known ? await movedAlong(workspace, state, { head, move }) : await adopted(workspace, state.git, head);
  await workspace.keep({
    trees: treesOf(moved).filter((tree) => !treesOf(state.git).includes(tree)),
    commits: [head.commit],
  });
  return { state: saveGit(loop, state, moved), notices: move?.subjects.length ? [describeTheirs(move)] : [] };
}

/** Gives `state` with these checkpoints. They are saved too, unless the loop has counted another turn since. */
export function saveGit(loop: Loop, state: RalphState, git: Checkpoints): RalphState {
  const saved = changeLoop(loop, (current) => (current.iteration === state.iteration ? { ...current, git } : current));
  return { ...state, git, seal: saved.seal };
}

const treesOf = (git: Checkpoints | null): string[] => (git ? [git.startTree, git.baseTree, latestFiles(git)] : []);

async function moveSince(
  workspace: Workspace,
  state: RalphState,
  { known, head }: { known: Head; head: Head },
): Promise<HeadMove | null> {
  if (head.commit === null || head.commit === known.commit) return null;
  // Only an agent that ralph starts signs the reflog, and in a worktree of ours nobody else is at work.
  const isSigned = ownerOf(state) === "run" && state.workDir === null;
  const unsignedSince = isMidTurn(state) && !isSigned ? Date.parse(state.startedAt) : null;
  return workspace.readMove({ from: known.commit, to: head.commit, unsignedSince });
}

async function movedAlong(
  workspace: Workspace,
  state: RalphState,
  { head, move }: { head: Head; move: HeadMove | null },
): Promise<Checkpoints> {
  let git = state.git as Checkpoints;
  const { baseTree } = git;
  const before = git.head?.commit ?? git.startTree;
  if (!move || head.commit === null) return { ...git, head };
  for (const span of move.theirs) git = await withOthersChange(workspace, git, span);
  const whole = { from: before, to: head.commit };
  // A plan takes no turns: its files are what its tasks have committed.
  if (state.tasks.length > 0) git = { ...git, baseTree: await workspace.treeWith({ tree: baseTree, ...whole }) };
  const committed = new Set((await workspace.changedPaths(whole.from, whole.to)).map(({ path }) => path));
  return {
    ...git,
    head,
    ownFrom: move.theirs.length > 0 || move.rewound ? head.commit : git.ownFrom,
    artifacts: git.artifacts.filter(({ path }) => !committed.has(path)),
  };
}

/** Puts someone else's change on both sides of the loop's own. To commit a file as the loop left it changes nothing. */
export async function withOthersChange(
  workspace: Workspace,
  git: Checkpoints,
  change: Span & { except?: string[] },
): Promise<Checkpoints> {
  const paths = async (from: string): Promise<string[]> =>
    (await workspace.changedPaths(from, change.to)).map(({ path }) => path);
  const unlikeOurs = new Set(await paths(latestFiles(git)));
  const except = [...(change.except ?? []), ...(await paths(change.from)).filter((path) => !unlikeOurs.has(path))];
  const moved = (tree: string): Promise<string> => workspace.treeWith({ ...change, tree, except });
  const [startTree, baseTree, unfinished] = await Promise.all([
    moved(git.startTree),
    moved(git.baseTree),
    git.unfinished && moved(git.unfinished),
  ]);
  return { ...git, startTree, baseTree, unfinished };
}

/** The first release did not record HEAD, so its loops start from where it is now. */
async function adopted(workspace: Workspace, git: Checkpoints, head: Head): Promise<Checkpoints> {
  const unfinished = (await workspace.resolve("end")) === git.lastCommit ? git.lastCommit : null;
  return { ...git, origin: { ...head, from: null }, head, ownFrom: head.commit, unfinished };
}

function describeTheirs({ subjects }: HeadMove): string {
  const quoted = subjects.map((subject) => `"${maskedLine(subject, 60)}"`);
  return `Not counted as the agent's work: ${plural(subjects.length, "commit")} by others (${listSome(quoted, 3)}).`;
}
