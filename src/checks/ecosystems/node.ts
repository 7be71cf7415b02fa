import { dirname } from "node:path";
import { commandsOf, doesNothing, programOf } from "../../text/shell";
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

/** Where a project has none of those: names that it may use in their place, for a script that runs such a tool. */
const OTHER_NAMES: Partial<Record<Check["kind"], { name: RegExp; tool: RegExp }>> = {
  typecheck: {
    name: /^(?:(?:check|lint|test|verify)[:_-]?)?(?:types?|typing|typings|typescript|ts|tsc|flow)(?:[:_-]?check(?:s|ing)?)?$|^check$/i,
    tool: /^(?:tsc|tsgo|vue-tsc|svelte-check|flow|tsd)$/,
  },
  lint: {
    name: /^(?:(?:check|test|verify)[:_-])?(?:lint|eslint|oxlint|biome|xo|standard)(?:[:_-](?:js|ts|src|code|all|es|eslint|check))?$|^check$/i,
    tool: /^(?:eslint|oxlint|biome|xo|standard)$/,
  },
};

export function nodeChecks(project: Folder): Check[] {
  const scripts = scriptsOf(parseManifest(project.read("package.json")));
  const isUsable = (name: string): boolean =>
    scripts.has(name) && !doesNothing(scripts.get(name) ?? "") && whyUnusable(name, project) === null;
  let manager: string | undefined;
  const taken = new Set<string>();
  return SCRIPT_NAMES.flatMap(([kind, names]) => {
    const usual = names.find(isUsable);
    const name = usual ?? [...scripts.keys()].find((other) => looksLike(kind, other, project) && isUsable(other));
    if (name === undefined || taken.has(name)) return [];
    taken.add(name);
    manager ??= packageManager(project);
    // `bun test` is Bun's own runner, not the script.
    const command = name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`;
    return [{ kind, command, ...(usual === undefined && { onlyNewFailures: true as const }) }];
  });
}

/** `run` are the command lines that the chosen checks come to. */
export function passedOverScripts(project: Folder, run: string[]): string[] {
  const scripts = scriptsOf(parseManifest(project.read("package.json")));
  return [...scripts].flatMap(([name, script]) => {
    const kinds = SCRIPT_NAMES.filter(([kind, names]) => names.includes(name) || looksLike(kind, name, project));
    if (kinds.length === 0 || doesNothing(script) || isPlaceholder(script) || run.includes(script)) return [];
    return `the script ${name} (${whyUnusable(name, project) ?? "another of its kind was chosen"})`;
  });
}

function looksLike(kind: Check["kind"], name: string, project: Folder): boolean {
  const other = OTHER_NAMES[kind];
  if (!other?.name.test(name)) return false;
  const commands = linesRunBy(`npm run ${name}`, project.read).flatMap(commandsOf);
  // A script named `types` often writes declarations, which is a build and no check.
  if (commands.some((words) => words.includes("--emitDeclarationOnly"))) return false;
  return name !== "check" || commands.some((words) => other.tool.test(programOf(words)));
}

function whyUnusable(name: string, project: Folder): string | null {
  const lines = linesRunBy(`npm run ${name}`, project.read);
  if (lines.some(isPlaceholder)) return "it is a placeholder";
  return lines.every(runsUnattended) ? null : "it watches or rewrites files";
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
