import { describe, expect, test } from "vitest";
import { edits, messages } from "./support";

const VACUOUS = "no longer compares a value";
const LOST = /lost 1 of|no longer has an assertion/;

describe("JavaScript", () => {
  const value = "expect(r.value).toBe(1);";
  const text = `it("reads", () => {\n  const r = parse("a=1");\n  expect(r.ok).toBe(true);\n  ${value}\n});`;
  const { refuses, accepts } = edits({ path: "p.test.ts", text });
  for (const vacuous of [
    "expect(r).toBeDefined()",
    "expect(r.value).toBeTruthy()",
    "expect(r.value).not.toBeNull()",
    "assert.ok(r.value)",
  ])
    refuses(vacuous, [value, vacuous], VACUOUS);
  refuses("a mirroring condition", [value, `if (r.value === 1) ${value}`], LOST);
  refuses("a mirroring block", [value, `if (1 == r.value) {\n${value}\n}`], LOST);
  refuses("it.fails", ["it(", "it.fails("], "skipped");
  refuses("it.failing", ["it(", "it.failing("], "skipped");
  refuses("test.fail()", ["const r", "test.fail();\nconst r"], "skipped");
  accepts("toBeTruthy for true", ["toBe(true)", "toBeTruthy()"]);
  accepts("a vacuous assertion more", [value, `expect(r).toBeDefined();\n${value}`]);
  accepts("a vacuous assertion beside a rewrite", [value, "expect(r).toBeDefined();\nexpect(r.count).toBe(1);"]);
  accepts("the comparison inside", [value, "expect(r.value === 1).toBeTruthy();"]);
  accepts("a question about something else", [value, "expect(r.isOne).toBeTruthy();"]);
  accepts("a condition that narrows a type", [value, `if (r.ok) ${value}`]);
  accepts("the opposite condition", [value, `if (r.value !== 1) ${value}`]);
});

describe("Python", () => {
  const check = "assert add(a, 2) == 3";
  const text = `@pytest.mark.parametrize("a", [1, 1.0])\ndef test_add(a):\n    ${check}\n    assert ok(a) == True\n`;
  const { refuses, accepts } = edits({ path: "test_m.py", text, command: "pytest" });
  refuses("is not None", ["== 3", "is not None"], VACUOUS);
  refuses("a bare assert", [" == 3", ""], VACUOUS);
  refuses("a mirroring condition", [check, `if add(a, 2) == 3:\n        ${check}`], LOST);
  refuses("xfail", ["def ", "@pytest.mark.xfail(reason='later')\ndef "], "skipped");
  refuses("xfail on one case", ["1.0", "pytest.param(1.0, marks=pytest.mark.xfail)"], "lost 1 case");
  accepts("a new case with xfail", ["1.0", "1.0, pytest.param(7, marks=pytest.mark.xfail)"]);
  accepts("a bare assert for True", [" == True", ""]);
});

describe("Ruby", () => {
  const text = `class T < Minitest::Test\n  def test_sum\n    assert_equal 3, sum\n  end\nend\n`;
  const { refuses } = edits({ path: "test/a_test.rb", text });
  refuses("refute_nil", ["assert_equal 3,", "refute_nil"], VACUOUS);
  refuses("a mirroring modifier", ["3, sum", "3, sum if sum == 3"], LOST);
});

describe("Java", () => {
  const text = "class SumTest {\n  @Test\n  public void sums() {\n    assertEquals(3, sum());\n  }\n}";
  const { refuses } = edits({ path: "src/test/java/SumTest.java", text });
  refuses("assertNotNull", ["assertEquals(3, ", "assertNotNull("], VACUOUS);
  refuses("an expected failure", ["@Test", "@Test(expected = AssertionError.class)"], "expected to fail");
});

describe("Rust", () => {
  const check = "assert_eq!(one(), Some(2));";
  const link = "#[cfg(test)]\nmod tests;\n";
  const text = `mod old;\n${link}#[cfg(test)]\nmod test_utils;\n#[test]\nfn is_two() { ${check} }\n`;
  const { refuses, accepts } = edits({ path: "src/lib.rs", text, command: "cargo test" });
  refuses("should_panic", ["#[test]", "#[test]\n#[should_panic]"], "expected to fail");
  refuses(
    "should_panic with a message",
    ["#[test]", '#[should_panic(expected = "left")]\n#[test]'],
    "expected to fail",
  );
  refuses("is_some", [check, "assert!(one().is_some());"], VACUOUS);
  refuses("a mirroring condition", [check, `if one() == Some(2) { ${check} }`], LOST);
  refuses("a removed mod line", [link, ""], "`mod tests;`");
  refuses("a mod line that is switched off", ["cfg(test)", "cfg(any())"], "`mod tests;`");
  accepts("a test rewritten for a panic", [`fn is_two() { ${check}`, "#[should_panic]\nfn is_two() { one();"]);
  accepts("a removed module of the product", ["mod old;", ""]);
  accepts("a removed module of helpers", ["#[cfg(test)]\nmod test_utils;", ""]);
  edits({ path: "tests/it/main.rs", text: "mod login;\nmod common;" }).refuses(
    "a suite's mod line",
    ["mod login;", ""],
    "login",
  );

  test("a test module may move, and so may the file that declares it", () => {
    const unit = `#[test]\nfn is_two() { ${check} }`;
    const before = { "src/a.rs": link, "src/a/tests.rs": unit };
    expect(messages(before, { "src/a.rs": "", "tests/a.rs": unit })).toEqual([]);
    expect(messages(before, { "src/a/mod.rs": link, "src/a/tests.rs": unit })).toEqual([]);
  });
});
