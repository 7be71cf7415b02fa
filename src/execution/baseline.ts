import { join } from "node:path";
import * as z from "zod/mini";
import { readStored, writeStored } from "../system/stored";
import { RalphError } from "../types/ralph-error";
import type { Loop } from "./loop";

const BASELINE_VERSION = 1;

const failuresSchema = z.array(z.object({ command: z.string(), fingerprints: z.array(z.string()) }));

/** How the project was before the first turn. It has no bound in size, so it is kept out of the state. */
const baselineSchema = z.object({
  version: z.literal(BASELINE_VERSION),
  /** The user's uncommitted files, which --commit leaves out. */
  uncommitted: z.array(z.string()),
  /** Those that had the user's own changes at the start. */
  usersWork: z.optional(z.array(z.string())),
  /** For a task that is done: what was uncommitted before its plan's position was moved. */
  beforePosition: z.optional(z.array(z.string())),
  /** The errors of the checks before the first turn. */
  failures: failuresSchema,
  /** Those of them that were left at the last run of a task's checks, for the next task to start from. */
  stillFailing: z.optional(failuresSchema),
});
export type Baseline = Omit<z.infer<typeof baselineSchema>, "version">;

const FORMAT = { schema: baselineSchema, version: BASELINE_VERSION };

const baselinePath = (loop: Pick<Loop, "dir">): string => join(loop.dir, "baseline.json");

/** The tests as they were, for a project outside git. */
export const guardedFilesPath = (loop: Loop): string => join(loop.dir, "tests-at-start.json");

export function writeBaseline(loop: Loop, baseline: Baseline): void {
  writeStored(baselinePath(loop), { version: BASELINE_VERSION, ...baseline });
}

export function readBaseline(loop: Pick<Loop, "dir">): Baseline {
  return readStored(baselinePath(loop), FORMAT) ?? { uncommitted: [], failures: [] };
}

/** What a commit must leave out. To take a lost list for an empty one would commit the user's own work. */
export function requireUsersFiles(loop: Loop): string[] {
  // They are in the checkout, and Claude has left that for a worktree.
  if (loop.lastKnown().gitInCheckout) return [];
  const stored = readStored(baselinePath(loop), FORMAT);
  if (stored) return stored.uncommitted;
  const cause = `${baselinePath(loop)} is missing, so ralph cannot tell your files from the agent's`;
  throw new RalphError("not_found", `${cause}, and has committed nothing. Restore it, or start a new loop.`);
}
