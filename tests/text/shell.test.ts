import fc from "fast-check";
import { expect, test } from "vitest";
import { commandKey, commandsOf, effectiveExitCode } from "../../src/text/shell";

test.each(["npm test", "npm run test 2>&1 | tail -20", "cd app && npm  test > out.log; echo $?", "npm test || true"])(
  "%j is npm test",
  (line) => {
    expect(commandKey(line)).toBe("npm test");
  },
);

test("other arguments make another command, and an operator in quotes splits nothing", () => {
  expect(commandKey('pytest -k "a | tail"')).toBe('pytest -k "a | tail"');
  expect(commandKey("cat missing")).toBe("cat missing");
});

test.each([
  ["npm test", 1, 1],
  ["npm test", 0, 0],
  ["npm run build && npm test", 0, 0],
  ["npm test | tail", 0, null],
  ["npm test; echo done", 0, null],
  ["npm test 2>&1 | grep FAIL", 1, null],
  ["grep -r nothing src", 1, 0],
  ["cd src && git grep nothing", 1, 0],
  ["grep x missing", 2, 2],
  ["cat old-failures.log | tail", 0, 0],
])("%j exiting with %i means %j", (line, exitCode, meaning) => {
  expect(effectiveExitCode(line, exitCode)).toBe(meaning);
});

test("any command line has a short key", () => {
  fc.assert(fc.property(fc.string({ unit: "binary", size: "large" }), (line) => commandKey(line).length < 220));
});

test.each([
  ["CI=1 npx vitest run 2>&1 | tail", [["vitest", "run", "2>&1"], ["tail"]]],
  ['echo "a \\" ; b" && (cd app; make) &', [["echo", 'a \\" ; b'], ["cd", "app"], ["make"]]],
  ["echo don't; make", [["echo", "don't"], ["make"]]],
])("the commands of %j", (line, commands) => {
  expect(commandsOf(line)).toEqual(commands);
});
