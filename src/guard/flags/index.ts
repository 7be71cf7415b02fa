import type { Check, FileVersions } from "../../types/errors";
import type { Flag } from "../../types/flags";
import { guardFor } from "../files";

export function mayRaiseFlag(path: string): boolean {
  return !/(?:^|\/)(?:\.git|\.msw|__pycache__)\/|(?:\.lock|-lock\.(?:json|yaml)|go\.sum)$/.test(path);
}

export function flagsIn(files: FileVersions[], checks: Check[]): Flag[] {
  const guard = guardFor(files, checks);
  return files
    .filter(({ path, before }) => before !== null && guard.scripts.has(path))
    .map(({ path }) => ({ kind: "script", file: path, line: null, message: `${path}, which a check runs, changed.` }));
}
