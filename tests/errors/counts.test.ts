import { expect, it } from "vitest";
import { countTests } from "../../src/errors";
import { recording } from "./corpus";

it.each([
  ["jest-suites", 1, 3, 0],
  ["vitest-unhandled", 1, 1, 1],
  ["mocha-spec", 1, 3, 0],
  ["jasmine-default", 1, 3, 0],
  ["node-test-nested-spec", 1, 3, 0],
  ["node-test-nested-tap", 1, 3, 0],
  ["pytest-fixtures-long", 1, 6, 0],
  ["pass-pytest", 4, 0, 1],
  ["pass-unittest", 1, 0, 0],
  ["unittest-verbose", 0, 2, 0],
  ["pass-go", 1, 0, 1],
  ["cargo-test", 1, 2, 0],
  ["cargo-doctest", 0, 2, 0],
  ["googletest-default", 1, 2, 0],
  ["ctest-plain", 1, 2, 0],
  ["junit4-console", 1, 2, 0],
  ["junit5-console", 1, 2, 0],
  ["maven-test", 1, 2, 0],
  ["gradle-test", 1, 2, 0],
  ["rspec-default", 1, 2, 1],
  ["minitest-spec", 0, 2, 1],
  ["testunit-default", 1, 2, 0],
])("counts the tests of %s", (name, passed, failed, skipped) => {
  expect(countTests(recording(name).output)).toEqual({ passed, failed, skipped });
});

it.each(["tsc-plain", "eslint-stylish", "mypy-crlf", "pass-make"])("has no count for %s", (name) => {
  expect(countTests(recording(name).output)).toBeNull();
});
