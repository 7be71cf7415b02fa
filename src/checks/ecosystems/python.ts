import { spawnSync } from "node:child_process";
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

export function pythonChecks(project: Folder): Check[] {
  if (!usesPytest(project)) return [];
  // Otherwise one file that cannot be imported hides the failures of all the others.
  return [{ kind: "test", command: `${pytestCommand(project)} --continue-on-collection-errors` }];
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
  const launcher = LAUNCHERS.find(([file]) => project.has(file))?.[1];
  if (launcher) return `${launcher} pytest`;
  const environment = [".venv", "venv"].find((name) => openFolder(join(project.path, name)).has("pyvenv.cfg"));
  if (environment) return `${environment}/${process.platform === "win32" ? "Scripts" : "bin"}/python -m pytest`;
  const pythons = (process.platform === "win32" ? ["python"] : ["python3", "python"]).filter((name) =>
    findProgram(name),
  );
  const python = findProgram("pytest") ? pythons.find((name) => hasPytest(name, project)) : (pythons[0] ?? "python");
  // Unlike a bare `pytest`, this lets tests import the project without installing it.
  if (python) return `${python} -m pytest`;
  // This pytest has an interpreter of its own, as under pipx or Homebrew.
  return process.env.PYTHONPATH ? "pytest" : "PYTHONPATH=. pytest";
}

function hasPytest(python: string, project: Folder): boolean {
  const probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))";
  return (
    spawnSync(programPath(python), ["-c", probe], { cwd: project.path, stdio: "ignore", timeout: 10_000 }).status === 0
  );
}
