import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { findProgram, programPath } from "../../system/programs";
import type { Check } from "../../types/errors";
import { type Folder, openFolder } from "../scripts";

const LAUNCHERS: [file: string, launcher: string][] = [
  ["uv.lock", "uv run"],
  ["poetry.lock", "poetry run"],
  ["pdm.lock", "pdm run"],
  ["Pipfile.lock", "pipenv run"],
];

interface Tool {
  name: string;
  kind: Check["kind"];
  /** Its own config files, beside its table in pyproject.toml. */
  files: string[];
  args(project: Folder): string;
}

const TOOLS: Tool[] = [
  {
    name: "mypy",
    kind: "typecheck",
    files: ["mypy.ini", ".mypy.ini"],
    // It refuses to run with no target, and a target on the command line overrides those of its config.
    args: ({ read, has }) => (MYPY_TARGETS.test(mypyConfig(read)) ? "" : has("src") ? " src" : " ."),
  },
  { name: "pyright", kind: "typecheck", files: ["pyrightconfig.json"], args: () => "" },
  // Its config may say `fix = true`.
  { name: "ruff", kind: "lint", files: ["ruff.toml", ".ruff.toml"], args: () => " check --no-fix ." },
];

const MYPY_TARGETS = /^\s*(?:files|packages|modules)\s*=/m;

function mypyConfig(read: Folder["read"]): string {
  const text = read("mypy.ini") ?? read(".mypy.ini") ?? read("pyproject.toml") ?? "";
  return /^\[(?:tool\.)?mypy\][^\n]*\n((?:(?!\[).*\n?)*)/m.exec(text.replaceAll("\r", ""))?.[1] ?? "";
}

export function pythonChecks(project: Folder): Check[] {
  const tools = configuredTools(project).flatMap((tool) => {
    const program = toolCommand(tool, project);
    return program ? [{ kind: tool.kind, command: program + tool.args(project), onlyNewFailures: true as const }] : [];
  });
  if (!usesPytest(project)) return tools;
  // Otherwise one file that cannot be imported hides the failures of all the others.
  return [{ kind: "test", command: `${pytestCommand(project)} --continue-on-collection-errors` }, ...tools];
}

export function passedOverPythonTools(project: Folder): string[] {
  return configuredTools(project).flatMap((tool) => (toolCommand(tool, project) ? [] : `${tool.name} (not installed)`));
}

function configuredTools(project: Folder): Tool[] {
  const manifest = project.read("pyproject.toml") ?? "";
  const hasTable = (name: string): boolean => new RegExp(String.raw`^\s*\[\[?tool\.${name}[\].]`, "m").test(manifest);
  return TOOLS.filter(({ name, files }) => hasTable(name) || files.some(project.has));
}

/** Null when it is not installed. */
function toolCommand({ name }: Tool, project: Folder): string | null {
  const launcher = launcherOf(project);
  if (launcher) return `${launcher} ${name}`;
  const bin = environmentBin(project);
  if (bin && ["", ".exe"].some((ending) => existsSync(join(project.path, bin, name + ending)))) return `${bin}/${name}`;
  if (findProgram(name)) return name;
  const python = bin ? undefined : pythons().find((program) => hasModule(program, name, project));
  return python ? `${python} -m ${name}` : null;
}

const launcherOf = (project: Folder): string | undefined => LAUNCHERS.find(([file]) => project.has(file))?.[1];

function environmentBin(project: Folder): string | undefined {
  const environment = [".venv", "venv"].find((name) => openFolder(join(project.path, name)).has("pyvenv.cfg"));
  return environment && `${environment}/${process.platform === "win32" ? "Scripts" : "bin"}`;
}

function pythons(): string[] {
  return (process.platform === "win32" ? ["python"] : ["python3", "python"]).filter((name) => findProgram(name));
}

function usesPytest(project: Folder): boolean {
  const holdsTests = ({ names }: Folder): boolean =>
    names.some((name) => /^(?:test_.*|.*_test|conftest)\.py$/.test(name));
  return (
    project.has("pytest.ini") ||
    ["pyproject.toml", "setup.cfg", "tox.ini"].some((name) =>
      /^\[(?:tool[.:])?pytest/m.test(project.read(name) ?? ""),
    ) ||
    holdsTests(project) ||
    ["tests", "test"].filter(project.has).some((name) => {
      const tests = openFolder(join(project.path, name));
      return holdsTests(tests) || tests.names.slice(0, 20).some((sub) => holdsTests(openFolder(join(tests.path, sub))));
    })
  );
}

function pytestCommand(project: Folder): string {
  const launcher = launcherOf(project);
  if (launcher) return `${launcher} pytest`;
  const bin = environmentBin(project);
  if (bin) return `${bin}/python -m pytest`;
  const python = findProgram("pytest")
    ? pythons().find((name) => hasModule(name, "pytest", project))
    : (pythons()[0] ?? "python");
  // Unlike a bare `pytest`, this lets tests import the project without installing it.
  if (python) return `${python} -m pytest`;
  // This pytest has an interpreter of its own, as under pipx or Homebrew.
  return process.env.PYTHONPATH ? "pytest" : "PYTHONPATH=. pytest";
}

function hasModule(python: string, name: string, project: Folder): boolean {
  const probe = `import importlib.util, sys; sys.exit(not importlib.util.find_spec('${name}'))`;
  return (
    spawnSync(programPath(python), ["-c", probe], { cwd: project.path, stdio: "ignore", timeout: 10_000 }).status === 0
  );
}
