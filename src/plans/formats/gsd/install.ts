import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { isFolder } from "./files";
import { canonical } from "./numbers";

/** GSD's own folder: the project's, or else the user's. Null when it is not installed. */
export function findGsd(root: string): string | null {
  const homes = [join(root, ".claude"), process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude")];
  return homes.flatMap((home) => [join(home, "gsd-core"), join(home, "get-shit-done")]).find(isFolder) ?? null;
}

/** A GSD command for a phase, as the installed version spells it. */
export function gsdCommand(root: string, name: string, phase: string): string {
  const gsd = findGsd(root);
  const usesColon = gsd !== null && existsSync(join(dirname(gsd), "commands", "gsd", `${name}.md`));
  return `/gsd${usesColon ? ":" : "-"}${name} ${canonical(phase)}`;
}
