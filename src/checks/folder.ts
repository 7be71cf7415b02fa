import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readUserFile } from "../system/files";
import { LIMITS } from "../text/units";

/** A folder, listed once. What cannot be read counts as absent: the project's own tools will say why. */
export interface Folder {
  path: string;
  names: string[];
  has(name: string): boolean;
  read(name: string): string | null;
}

export function openFolder(path: string): Folder {
  const names = orNull(() => readdirSync(path)) ?? [];
  const has = (name: string): boolean => names.includes(name);
  const read = (name: string): string | null =>
    has(name) ? orNull(() => readUserFile(join(path, name), { what: "file", maxBytes: LIMITS.configBytes })) : null;
  return { path, names, has, read };
}

export function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}
