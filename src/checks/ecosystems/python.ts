import { join } from "node:path";
import { findProgram } from "../../system/programs";
import type { Check } from "../../types/checks";
import { type Folder, openFolder } from "../folder";

const LAUNCHERS: [file: string, launcher: string][] = [
  ["uv.lock", "uv run"],
  ["poetry.lock", "poetry run"],
  ["pdm.lock", "pdm run"],
  ["Pipfile.lock", "pipenv run"],
];

export function pythonChecks(project: Folder): Check[] {
  return usesPytest(project) ? [{ kind: "test", command: pytestCommand(project) }] : [];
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
  // Unlike a bare `pytest`, this lets tests import the project without installing it.
  return `${process.platform !== "win32" && findProgram("python3") ? "python3" : "python"} -m pytest`;
}
