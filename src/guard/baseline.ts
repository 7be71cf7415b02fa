import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { orNull } from "../checks/folder";
import { withReachedCommands } from "../checks/reach";
import { withoutCredentials } from "../checks/script-shell";
import { readUserFile } from "../system/files";
import { readStored, writeStored } from "../system/stored";
import { LIMITS } from "../text/units";
import type { Check, FileVersions } from "../types/checks";
import { FOREIGN_FOLDER, Guard } from "./guard";

export interface Baseline {
  root: string;
  checks: Check[];
  /** Where the copy is stored. */
  path: string;
}

const format = {
  version: 1,
  schema: z.object({
    version: z.literal(1),
    /** A null text marks a file that was there, but was too large to keep. */
    files: z.array(z.object({ path: z.string(), text: z.nullable(z.string()) })),
  }),
};

/** A loop may be started in a home folder. The walk goes by depth, so what it leaves out is the deepest. */
const MOST_ENTRIES = 50_000;
const MOST_FILE_BYTES = 1024 * 1024;

/** Keeps a copy of the tests and check scripts, for a project that has no git to remember them. */
export function saveGuardedFiles({ root, checks, path }: Baseline): void {
  let room = LIMITS.storedFileBytes / 2;
  const files = guardedPaths(root, checks).map((file) => {
    const text = room > 0 ? readText(root, file) : null;
    room -= Buffer.byteLength(JSON.stringify(text));
    return { path: file, text };
  });
  const baseline = { version: format.version, files };
  writeStored(path, baseline);
}

/** The guarded files that differ from the copy. With no copy there is nothing to compare. */
export function changedGuardedFiles({ root, checks, path }: Baseline): FileVersions[] {
  const stored = readStored(path, format);
  if (!stored) return [];
  const saved = new Map(stored.files.map((file) => [file.path, file.text]));
  return [...new Set([...saved.keys(), ...guardedPaths(root, checks)])]
    .filter((file) => saved.get(file) !== null)
    .map((file) => ({ path: file, before: saved.get(file) ?? null, after: readText(root, file) }))
    .filter(({ before, after }) => before !== after);
}

function guardedPaths(root: string, checks: Check[]): string[] {
  const guard = new Guard(withReachedCommands(root, checks).map(({ command }) => command));
  const paths: string[] = [];
  const folders = [""];
  let seen = 0;
  for (const folder of folders) {
    const entries = orNull(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? [];
    for (const entry of entries) {
      if (++seen > MOST_ENTRIES) return paths;
      const path = folder + entry.name;
      if (entry.isFile() && guard.covers(path)) paths.push(path);
      if (entry.isDirectory() && !FOREIGN_FOLDER.test(entry.name) && !entry.name.startsWith("."))
        folders.push(`${path}/`);
    }
  }
  return paths;
}

function readText(root: string, path: string): string | null {
  const text = orNull(() => readUserFile(join(root, path), { what: "test file", maxBytes: MOST_FILE_BYTES }));
  return text === null ? null : withoutCredentials(path, text);
}
