import { homedir } from "node:os";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseSlashArguments } from "../../src/options/slash-arguments";
import { optionsIn, settingsFromFlags } from "../../src/options/table";
import { codeOf } from "../../src/types/ralph-error";

function read(typed: string) {
  const { prompt, flags } = parseSlashArguments(typed, optionsIn("loop"));
  return { prompt, ...settingsFromFlags(flags, "/app") };
}

describe("options", () => {
  test.each([
    "fix it --max-iterations 3",
    "fix it --max-iterations=3",
    "--max-iterations 3 fix it",
    '"fix it" --max-iterations "3"',
    "“fix it” —max-iterations “3”",
    "'fix it' –max-iterations='3'",
    "fix it\n\n  --max-iterations\t3\n",
    '"fix it" \\\n  --max-iterations 2 \\\n  --max-iterations 3',
    "--max-iterations 9 fix it --max-iterations 3",
  ])("%j", (typed) => {
    expect(read(typed)).toEqual({ prompt: "fix it", maxIterations: 3 });
  });

  test("several, at both ends, with options inside their values", () => {
    const typed = `--commit it's broken --check "npx prettier --check ." --check 'echo "a b"' --check "say \\"hi\\"" --timeout 1h30m --completion-promise ‘ALL  GOOD’`;
    expect(read(typed)).toEqual({
      prompt: "it's broken",
      commit: true,
      commitTasks: true,
      checks: ["npx prettier --check .", 'echo "a b"', 'say "hi"'],
      runChecks: true,
      timeoutMs: 5_400_000,
      completionPromise: "ALL GOOD",
    });
  });

  test("a path may start with ~, or with the @ of file completion", () => {
    expect(read("fix --docs ~/notes --prompt-file @TASK.md")).toMatchObject({
      docs: [join(homedir(), "notes")],
      promptFile: resolve("/app", "TASK.md"),
    });
  });

  test.each([
    ["fix --max-iterations ten", '--max-iterations needs a whole number, 0 or more, not "ten"'],
    ["fix --max-iterations -1", 'not "-1"'],
    ["fix --max-iterations 2.5", 'not "2.5"'],
    ["fix --max-iterations", "--max-iterations needs"],
    ["fix --max-iterations --commit", "--max-iterations needs"],
    ["fix --max-iteration 3", "Did you mean --max-iterations?"],
    ["--max_iterations=3 fix", "Did you mean --max-iterations?"],
    ["fix -max-iterations 3", "Did you mean --max-iterations?"],
    ["fix --max-turns 3", "Did you mean --max-iterations?"],
    ["fix --max-iter 3", "Did you mean --max-iterations?"],
    ["fix --completion-promis OK --commit", "Did you mean --completion-promise?"],
    ["fix --checks 'npm test'", "Did you mean --check?"],
    ["fix --timeout 30", "a duration with a unit"],
    ["fix --commit=yes", "--commit takes no value"],
    ['fix --check "npm test', "does not close it"],
    ['fix --completion-promise ""', "--completion-promise needs"],
    ["fix --no-promise --completion-promise OK", "contradict"],
    ["fix --notebook https://example.com/x", "--notebook needs"],
    ["fix --max-cost 5", 'option of "ralph run"'],
    ["fix --max-iterations 5 --check make test", "in the middle of the task"],
    ["fix --completion-promise ALL DONE", "in the middle of the task"],
    ["fix --timeout 1h --verbose", "in the middle of the task"],
    ["fix --check npm test", '--check "npm …"'],
    ["--check npm test Fix the parser", '--check "npm …"'],
  ])("refuses %j", (typed, message) => {
    expect(() => read(typed)).toThrow(message);
  });
});

describe("the prompt", () => {
  test.each([
    "run git push --force-with-lease",
    "run cargo test --doc",
    "--dry-run is broken",
    "get black --check passing",
    "make prettier --check . pass",
    "make `npx prettier --check .` pass",
    'make it pass "prettier --check src"',
    "explain the --max-iterations flag in the README",
    '"a" and "b"',
    "it's 'quoted'",
    "one\n---\n  two $(x) `y` \\n 日本語 — really",
    "- a list\n- of things",
    "a pause — check this",
  ])("keeps %j", (typed) => {
    expect(read(typed)).toEqual({ prompt: typed });
  });

  test.each([
    ['"fix the "parser" now"', 'fix the "parser" now'],
    ["'it's broken'", "it's broken"],
    ['"use --max-iterations 3"', "use --max-iterations 3"],
    ['"try --commit" --stall 1', "try --commit"],
  ])("loses only the outer quotes of %j", (typed, prompt) => {
    expect(read(typed).prompt).toBe(prompt);
  });

  test("an option left in it is pointed out", () => {
    expect(parseSlashArguments("fix it --check make test", optionsIn("loop")).notices[0]).toContain("--check");
  });

  test("of any text comes back exactly", () => {
    const text = fc.string({ unit: "binary" }).map((inner) => `a${inner.replace(/[-—–−]/g, "")}z`);
    fc.assert(
      fc.property(text, fc.nat(), (prompt, limit) => {
        expect(read(`--commit ${prompt} --max-iterations ${limit}`)).toEqual({
          prompt,
          commit: true,
          commitTasks: true,
          maxIterations: limit,
        });
      }),
    );
  });

  test("any jumble is read or refused, and never crashes", () => {
    const piece = fc.constantFrom(
      "--check",
      "--commit",
      "--stall",
      "=",
      " ",
      '"',
      "'",
      "“",
      "\\",
      "3",
      "x",
      "\n",
      "—",
      "-h",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
        try {
          return pieces.join("").includes(read(pieces.join("")).prompt);
        } catch (error) {
          return codeOf(error) === "invalid_options";
        }
      }),
    );
  });

  test.each(["--x ", '--notebook "a ', '" ', " "])("of a flood of %j is read", (unit) => {
    expect(read(`a ${unit.repeat(50_000)} z" z --stall 1`).stall).toBe(1);
  });
});
