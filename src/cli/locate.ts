import type { FoundLoop } from "../execution/catalog";

/** The loop that a command means, in the project around the current folder. */
export async function loopNamed(name: string | undefined): Promise<FoundLoop> {
  const { findLoop, findProjectRoot } = await import("../execution/catalog");
  return findLoop(findProjectRoot(process.cwd()), name);
}
