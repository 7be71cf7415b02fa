import { dirname } from "node:path";
import { doesNothing } from "../../text/shell";
import type { Check } from "../../types/errors";
import {
  type Folder,
  isPlaceholder,
  linesRunBy,
  openFolder,
  parseManifest,
  runsUnattended,
  scriptsOf,
} from "../scripts";

/** For each kind, the first of these scripts that can run unattended. */
const SCRIPT_NAMES: [Check["kind"], string[]][] = [
  ["build", ["build"]],
  ["typecheck", ["typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "tsc"]],
  ["test", ["test", "test:ci", "test:run", "test:unit"]],
  ["lint", ["lint", "lint:check", "lint:ci"]],
];

const LOCK_FILES: [file: string, manager: string][] = [
  ["pnpm-lock.yaml", "pnpm"],
  ["pnpm-workspace.yaml", "pnpm"],
  ["yarn.lock", "yarn"],
  ["bun.lock", "bun"],
  ["bun.lockb", "bun"],
  ["package-lock.json", "npm"],
  ["npm-shrinkwrap.json", "npm"],
];

export function nodeChecks(project: Folder): Check[] {
  const scripts = scriptsOf(parseManifest(project.read("package.json")));
  const isUsable = (name: string): boolean => {
    const script = scripts.get(name) ?? "";
    if (doesNothing(script)) return false;
    return linesRunBy(`npm run ${name}`, project.read).every((line) => runsUnattended(line) && !isPlaceholder(line));
  };
  let manager: string | undefined;
  return SCRIPT_NAMES.flatMap(([kind, names]) => {
    const name = names.find(isUsable);
    if (name === undefined) return [];
    manager ??= packageManager(project);
    // `bun test` is Bun's own runner, not the script.
    return [{ kind, command: name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}` }];
  });
}

/** A package in a workspace has its manager named at the workspace's root, somewhere above. */
function packageManager(folder: Folder): string {
  const declared = parseManifest(folder.read("package.json"))?.packageManager;
  const named = typeof declared === "string" ? /^(?:npm|pnpm|yarn|bun)\b/.exec(declared)?.[0] : undefined;
  const manager = named ?? LOCK_FILES.find(([file]) => folder.has(file))?.[1];
  if (manager) return manager;
  const above = dirname(folder.path);
  return folder.has(".git") || above === folder.path ? "npm" : packageManager(openFolder(above));
}
