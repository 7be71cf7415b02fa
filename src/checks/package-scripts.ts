import { baseName, commandsOf, programOf, type Words } from "../text/shell";

export type Manifest = Record<string, unknown>;
export type Scripts = Map<string, string>;

/** Null when the text is not a JSON object. */
export function parseManifest(text: string | null): Manifest | null {
  try {
    const data: unknown = JSON.parse(text?.replace(/^\ufeff/, "") ?? "");
    return typeof data === "object" ? (data as Manifest | null) : null;
  } catch {
    return null;
  }
}

export function scriptsOf(manifest: Manifest | null): Scripts {
  const entries = Object.entries(manifest?.scripts ?? {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** What `npm init` writes. */
export function isPlaceholder(script: string): boolean {
  return /no tests? specified/i.test(script);
}

/** Every script that running these lines runs: nested ones, and the pre and post scripts of each. */
export function reachedScripts(lines: string[], scripts: Scripts): string[] {
  const reached = new Set<string>();
  const pending = [...lines];
  for (const line of pending) {
    for (const called of commandsOf(line).flatMap((words) => calledScripts(words, scripts))) {
      for (const name of [`pre${called}`, called, `post${called}`]) {
        const script = scripts.get(name);
        if (script === undefined || reached.has(name)) continue;
        reached.add(name);
        pending.push(script);
      }
    }
  }
  return [...reached];
}

const SCRIPT_RUNNER = /^(?:npm-run-all2?|run-[sp]|concurrently|turbo|lerna|nx)$/;
const MANAGER = /^(?:npm|pnpm|yarn|bun)$/;
const TAKES_VALUE = /^(?:--prefix|--cwd|--dir|-C|--filter|-F|--workspace|workspace)$/;

function calledScripts(words: Words, scripts: Scripts): string[] {
  const program = programOf(words);
  const operands = words.filter(
    (word, index) => index > 0 && !word.startsWith("-") && !TAKES_VALUE.test(word) && !isValue(words, index),
  );
  if (SCRIPT_RUNNER.test(program)) return operands.flatMap((operand) => scriptsMatching(operand, scripts));
  if (program === "node" && words[1] === "--run") return operands.slice(0, 1);
  if (!MANAGER.test(program) || (program === "bun" && operands[0] === "test")) return [];
  const name = operands.find((operand) => !/^(?:run|run-script|workspaces|foreach)$/.test(operand));
  return name === undefined ? [] : [name === "t" ? "test" : name];
}

function isValue(words: Words, index: number): boolean {
  const flag = words[index - 1] ?? "";
  return TAKES_VALUE.test(flag) || (flag === "-w" && baseName(words[0] ?? "") === "npm");
}

/** `lint`, `test:*`, `npm:lint` or `npm run lint`, as script runners take them. */
function scriptsMatching(operand: string, scripts: Scripts): string[] {
  const [pattern = ""] = operand.replace(/^(?:npm|pnpm|yarn|bun)(?::| run | )/, "").split(" ");
  const star = pattern.indexOf("*");
  return star < 0 ? [pattern] : [...scripts.keys()].filter((name) => name.startsWith(pattern.slice(0, star)));
}
