import { baseName, commandsOf, doesNothing, programOf, type Words } from "../text/shell";
import type { Check } from "../types/errors";
import { cargoChecks } from "./ecosystems/cargo";
import { goChecks } from "./ecosystems/go";
import { makeChecks } from "./ecosystems/make";
import { nodeChecks, passedOverScripts } from "./ecosystems/node";
import { passedOverPythonTools, pythonChecks } from "./ecosystems/python";
import { type Folder, linesRunBy, openFolder } from "./scripts";

/** Make comes last: where it only wraps one of the others, the other is kept. */
const ECOSYSTEMS: ((project: Folder) => Check[])[] = [nodeChecks, cargoChecks, goChecks, pythonChecks, makeChecks];

const ORDER: Check["kind"][] = ["build", "typecheck", "test", "lint"];

/** The project's own build, type check, tests and lint, in that order. */
export function detectChecks(root: string): Check[] {
  const project = openFolder(root);
  const kept: { check: Check; tools: Set<string> }[] = [];
  for (const check of ECOSYSTEMS.flatMap((detect) => detect(project))) {
    const tools = toolsRunBy(check, project);
    const sameKind = kept.filter((other) => other.check.kind === check.kind);
    const wrapped = sameKind.filter((other) => tools.has(toolOf(commandsOf(other.check.command)[0] ?? [])));
    const isCovered = (tool: string): boolean => kept.some((other) => other.tools.has(tool));
    const isWrapper = wrapped.length > 0 && [...tools].every((tool) => tool.startsWith("make ") || isCovered(tool));
    const isWrapped = sameKind.some((other) => other.tools.has(toolOf(commandsOf(check.command)[0] ?? [])));
    if (isWrapper || isWrapped) continue;
    // This check runs the wrapped ones and more, so it stands in for them.
    for (const other of wrapped) kept.splice(kept.indexOf(other), 1);
    kept.push({ check, tools });
  }
  // A script that the tests or the linter run already would only report its errors twice.
  const isRunAlready = ({ check, tools }: (typeof kept)[number]): boolean =>
    check.onlyNewFailures === true &&
    kept.some((other) => !other.check.onlyNewFailures && other.tools.has([...tools][0] ?? ""));
  const checks = kept.filter((entry) => !isRunAlready(entry)).map(({ check }) => check);
  return ORDER.flatMap((kind) => checks.filter((check) => check.kind === kind));
}

/** What looks like a type check or a linter and was not chosen, each with the reason. */
export function passedOverChecks(root: string): string[] {
  const project = openFolder(root);
  const run = detectChecks(root).flatMap(({ command }) => linesRunBy(command, project.read));
  return [...passedOverScripts(project, run), ...passedOverPythonTools(project)];
}

function toolsRunBy({ command }: Check, project: Folder): Set<string> {
  const lines = linesRunBy(command, project.read).filter((line) => !doesNothing(line));
  return new Set(lines.flatMap(commandsOf).map(toolOf));
}

/** A command without its options, so that `cargo test --all` is `cargo test`, and `npm run test` is `npm test`. */
function toolOf(words: Words): string {
  const python = words.find((word) => /^(?:pytest|mypy|pyright|ruff)$/.test(baseName(word)));
  if (python) return baseName(python);
  const subcommand = words.slice(1).find((word) => word !== "run" && !word.startsWith("-"));
  return `${programOf(words)} ${subcommand ?? ""}`;
}

/** The first row that fits wins. Build is last and strict, because a failed build skips the other checks. */
const KINDS: [Check["kind"], RegExp][] = [
  ["typecheck", /\b(?:type-?check|check[-:]types|test:types|mypy|pyright|cargo check|noEmit)\b/],
  ["lint", /\b(?:(?:es|ox|py|style|markdown)?lint|biome|ruff|flake8|clippy|rubocop|shellcheck|prettier|go vet)\b/],
  [
    "test",
    /(?:\b|_)(?:tests?|spec|pytest|unittest|vitest|jest|mocha|ava|rspec|ctest|nextest|phpunit|bats|tox)(?:\b|_)/,
  ],
  ["typecheck", /\btsc\b/],
  [
    "build",
    /^(?:(?!ls |cat |rm |du |find )\S+ (?:run |--)?(?:build|compile)(?![\w./-])|make(?: all)?$|(?:gcc|g\+\+|clang|javac) )/,
  ],
];

/** A command that the user gave, with the kind that its words suggest. */
export function checkFromCommand(command: string): Check {
  // The shell's own `test -f x` has nothing to do with tests.
  const commands = commandsOf(command).filter((words) => !/^(?:test|\[|grep|cd|echo)$/.test(words[0] ?? ""));
  const kinds = commands.map((words) => KINDS.find(([, form]) => form.test(words.join(" ")))?.[0] ?? "check");
  const [first = "check"] = kinds;
  if (kinds.every((kind) => kind === first)) return { kind: first, command };
  return { kind: kinds.includes("test") ? "test" : "check", command };
}
