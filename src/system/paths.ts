import { homedir } from "node:os";
import { join, relative, sep } from "node:path";

/** What ralph keeps in a project's `.msw` folder. Anything else there is somebody else's. */
export const OWN_ENTRIES = ["ralph-state.json*", "loops", "escalations", "ralph"] as const;

export const mswDir = (root: string): string => join(root, ".msw");
export const pluginStatePath = (root: string): string => join(mswDir(root), "ralph-state.json");
export const loopsDir = (root: string): string => join(mswDir(root), "loops");
export const escalationsDir = (root: string): string => join(mswDir(root), "escalations");
/** For what belongs to no single loop, such as plan progress and reports. */
export const projectDataDir = (root: string): string => join(mswDir(root), "ralph");
export const userDir = (): string => join(homedir(), ".ralph");

/** Relative to `root`, with forward slashes on every system. */
export function relativePath(root: string, path: string): string {
  return relative(root, path).split(sep).join("/");
}
