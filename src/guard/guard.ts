import { MAKEFILE_NAMES } from "../checks/makefile";
import { choosesShell } from "../checks/script-shell";
import { baseName, commandsOf, programOf, type Words } from "../text/shell";
import type { Language } from "./language";
import { languageOf } from "./languages";
import { shell } from "./languages/shell";
import { isRunnerConfig } from "./runner-config";
import { isTypeConfig } from "./type-config";

/** Folders that hold other people's code, or data for tests. */
export const FOREIGN_FOLDER =
  /^(?:node_modules|vendor|third_party|target|dist|\.git|\.msw|\.?venv|\.tox|site-packages|__pycache__|_*fixtures_*|testdata|__snapshots__|__mocks__)$/;
const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|__tests__|e2e)\//;
const HELPER = /(?:^|[/._-])(?:helpers?|support|utils?|setup|common|mocks?|conftest|lib)[/._-]/i;
const INTERPRETER = /^(?:(?:ba|z|da)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|source|\.)$/;

/** Which files matter, given every command line that the checks run. */
export class Guard {
  readonly lines: string[];
  /** Files that a command executes. */
  readonly scripts: Set<string>;
  readonly commands: string;
  private readonly operands: Set<string>;

  constructor(lines: string[]) {
    const commands = lines.flatMap(commandsOf);
    this.lines = lines;
    this.commands = lines.join("\n");
    this.scripts = new Set(commands.flatMap(executedFile).map(withoutDot));
    this.operands = new Set(commands.flat().map(withoutDot));
  }

  covers(path: string): boolean {
    if (this.scripts.has(path)) return true;
    if (path.split("/").some((name) => FOREIGN_FOLDER.test(name))) return false;
    const name = baseName(path);
    if (name === "package.json" || MAKEFILE_NAMES.includes(name) || isRunnerConfig(path)) return true;
    if (isTypeConfig(path, this.commands) || choosesShell(path, this.commands)) return true;
    const language = languageOf(path);
    if (!language) return false;
    return language.hasInlineTests === true || language.testFiles.test(path) || TEST_FOLDER.test(path);
  }

  /** A script with no extension is taken for a shell script. */
  languageOf(path: string): Language | undefined {
    if (!this.covers(path)) return undefined;
    return languageOf(path) ?? (this.scripts.has(path) && !baseName(path).includes(".") ? shell : undefined);
  }

  /** Whether the checks would run the tests in a file at this path. */
  isFound(path: string): boolean {
    const language = languageOf(path);
    if (this.operands.has(path)) return true;
    return language?.isFound?.(path, this.commands) ?? language?.testFiles.test(path) ?? false;
  }

  /** Whether assertions outside any test function make this file a test, and not a helper or the product. */
  mayBeScript(path: string): boolean {
    const language = languageOf(path);
    if (this.scripts.has(path)) return true;
    if (!language || HELPER.test(path) || /\.(?:rs|go|java)$/.test(path)) return false;
    return language.testFiles.test(path) || /^tests?\/[^/]+$/.test(path);
  }
}

function executedFile(words: Words): string[] {
  const [program = "", ...rest] = words;
  if (!INTERPRETER.test(programOf(words))) {
    return program.includes("/") && !/node_modules\/|venv\/|^\//.test(program) ? [program] : [];
  }
  if (rest.some((word) => /^-[cemp]$|^--(?:eval|test|check)$|^test$/.test(word)) && !/sh$/.test(program)) return [];
  const isOperand = (word: string, index: number): boolean =>
    !word.startsWith("-") && word !== "run" && !/^(?:-r|--require|--import|--loader)$/.test(rest[index - 1] ?? "");
  const operand = rest.find(isOperand);
  if (operand === undefined) return [];
  return rest[0] === "-c" ? commandsOf(operand).flatMap(executedFile) : [operand];
}

function withoutDot(path: string): string {
  return path.replace(/^\.\//, "");
}
