import type { Check } from "../../types/errors";
import { parseMakefile } from "../makefile";
import type { Folder } from "../scripts";
import { linesRunBy, readMakefile, runsUnattended } from "../scripts";

const TARGET_NAMES: [Check["kind"], string[]][] = [
  ["build", ["build", "all"]],
  ["typecheck", ["typecheck", "type-check"]],
  ["test", ["test", "tests", "check"]],
  ["lint", ["lint"]],
];

export function makeChecks(project: Folder): Check[] {
  const { rules } = parseMakefile(readMakefile(project.read) ?? "");
  const isUsable = (target: string): boolean => {
    if (!rules.has(target)) return false;
    const lines = linesRunBy(`make ${target}`, project.read);
    // An `all` that goes on to test or install is more than a build.
    const overreaches = target === "all" && rules.get(target)?.prerequisites.some((name) => NOT_BUILDING.test(name));
    return !overreaches && lines.every(runsUnattended);
  };
  return TARGET_NAMES.flatMap(([kind, targets]) => {
    const target = targets.find(isUsable);
    if (target === undefined) return [];
    // Without -k, the first part that fails hides the failures of the others.
    const parts = rules.get(target)?.prerequisites.filter((name) => rules.has(name)) ?? [];
    return [{ kind, command: `make ${target}${parts.length > 1 ? " -k" : ""}` }];
  });
}

const NOT_BUILDING = /^(?:tests?|check|lint|run|serve|install|deploy|publish|release|push|clean|help)$/;
