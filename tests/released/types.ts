import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const DECLARATION = /^export (?:interface|type) (\w+)(.*(?:\n[ })].*|\n(?=\n ))*)/gm;
const RE_EXPORT = /^export (?:type )?(?:\*|\{([^}]*)\}) from "([^"]+)"/gm;

/**
 * The types that a module exports, which leave no trace in a build: a line for each, and for each of its members, the
 * types that it extends, and the texts of its unions. `module` is a path without its extension.
 */
export function exportedTypes(module: string): string[] {
  const path = existsSync(`${module}.ts`) ? `${module}.ts` : join(module, "index.ts");
  const source = readFileSync(path, "utf8").replace(/\/\*[\s\S]*?\*\//g, "");
  const own = [...source.matchAll(DECLARATION)].flatMap(([, name, body = ""]) => [
    name,
    ...[...body.matchAll(/^ {2}(?:readonly )?(\w+\??)[:(<]/gm)].map(([, member]) => `${name} .${member}`),
    ...(body.match(/^ extends \w+|"[\w-]+"/g) ?? []).map((part) => `${name} ${part.trim()}`),
  ]);
  const passedOn = [...source.matchAll(RE_EXPORT)].flatMap(([, names, from = ""]) =>
    exportedTypes(join(dirname(path), from)).filter(
      (line) => names === undefined || names.split(/\W+/).includes(line.split(" ")[0]),
    ),
  );
  return [...new Set([...own, ...passedOn])];
}
