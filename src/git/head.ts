import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Head } from "../types/git";
import { readRefFile, resolveCommit } from "./checkpoints";
import { gitLookup } from "./client";
import type { Repository } from "./repository";

/** Every stop asks this, so it starts no process unless the refs are in git's binary format. */
export async function readHead(repository: Repository): Promise<Head> {
  const { gitDir, commonDir, workTree: cwd } = repository;
  // Without the file, git's own error says what has happened.
  if (existsSync(join(commonDir, "reftable")) || !existsSync(join(gitDir, "HEAD"))) {
    const ref = await gitLookup({ cwd, args: ["symbolic-ref", "--quiet", "HEAD"] });
    return { branch: ref?.replace(/^refs\/heads\//, "") ?? null, commit: await resolveCommit(cwd, "HEAD") };
  }
  const text = readFileSync(join(gitDir, "HEAD"), "utf8").trim();
  const branch = /^ref: refs\/heads\/(.+)$/.exec(text)?.[1] ?? null;
  const known = branch === null ? /^[0-9a-f]{40,64}$/.exec(text)?.[0] : readRefFile(repository, `refs/heads/${branch}`);
  return { branch, commit: known ?? (await resolveCommit(cwd, "HEAD")) };
}
