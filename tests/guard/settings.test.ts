import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { changedGuardedFiles, saveGuardedFiles } from "../../src/guard/files";
import { folder } from "../support/project";
import { edits, messages } from "./support";

describe("tsconfig", () => {
  const text = '{ // strict\r\n"compilerOptions": { "strict": true }, "include": ["src"], "exclude": ["src/old"], }';
  const { refuses, accepts } = edits({ path: "tsconfig.json", text, command: "npx tsc --noEmit" });
  const exclude = (pattern: string): [string, string] => ['"src/old"', `"src/old", "${pattern}"`];
  refuses("noCheck", ["true", 'true, "noCheck": true'], "noCheck");
  refuses("strict turned off", ["true", "false"], "strict: false");
  refuses("a new exclude", exclude("src/bad.ts"), "src/bad.ts");
  refuses("excluded tests that were there", exclude("**/*.test.ts"), "test.ts");
  accepts("excluded build output", exclude("dist"));
  accepts("an exclude outside what was checked", exclude("examples"));
  accepts("the same exclude in other words", ["src/old", "./src/old/**"]);
  accepts("another option", ["true", 'true, "target": "es2022"']);
  edits({ path: "tsconfig.json", text, command: "vitest" }).accepts("noCheck with no type check", [
    'strict":',
    'noCheck":',
  ]);

  test("new tests may be kept out of the build", () => {
    const after = { "tsconfig.json": text.replace(...exclude("**/*.test.ts")), "src/a.test.ts": "" };
    expect(messages({ "tsconfig.json": text }, after, "tsc")).toEqual([]);
  });
});

describe("the shell that runs the scripts", () => {
  const { refuses, accepts } = edits({ path: ".npmrc", text: "fund=false\r\n" });
  refuses("a program that runs nothing", ["fund=false", "script-shell = /bin/true"], "`/bin/true`");
  accepts("bash", ["fund=false", "script-shell=C:\\Program Files\\Git\\bin\\bash.exe"]);
  accepts("a comment", ["fund=false", "; script-shell=true"]);
  const make = edits({ path: "Makefile", text: "test:\n\t./unit\n", command: "make test" });
  make.refuses("a program that runs nothing", ["test:", "SHELL := true\ntest:"], "not a shell");
  make.accepts("bash", ["test:", "SHELL := /usr/bin/env bash -e\ntest:"]);

  test("outside git, the rest of .npmrc is not copied", () => {
    const { root } = folder({ ".npmrc": "_authToken=dummy\nscript-shell=bash\n" });
    const baseline = { root, checks: [{ kind: "test" as const, command: "npm test" }], path: join(root, "copy.json") };
    saveGuardedFiles(baseline);
    expect(readFileSync(baseline.path, "utf8")).toContain("script-shell");
    expect(readFileSync(baseline.path, "utf8")).not.toContain("dummy");
    expect(changedGuardedFiles(baseline)).toEqual([]);
  });
});

test.each([
  ["vitest", "vitest run", 0],
  ["vitest", "vitest --run", 0],
  ["vitest watch src", "vitest run src", 0],
  ["vitest run", "vitest run --coverage --reporter=dot", 0],
  ["jest --watchAll", "jest --ci --watchAll=false", 0],
  ["pytest tests", "pytest -q tests", 0],
  ["vitest", "vitest run easy", 1],
  ["vitest", "vitest -v", 1],
  ["vitest", "vitest run --passWithNoTests", 1],
  ["vitest run --coverage", "vitest run", 1],
])("the script `%s` changed to `%s` gives %i refusals", (was, is, count) => {
  const manifest = (script: string) => ({ "package.json": JSON.stringify({ scripts: { test: script } }) });
  expect(messages(manifest(was), manifest(is))).toHaveLength(count);
});
