import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { edits, messages } from "./support";

const EMPTIED = "no longer has an assertion";

describe("Python", () => {
  const text = `import pytest

def test_add():
    """Adds. def test_not_one(): pass"""
    assert add(1, 2) == 3

@pytest.mark.parametrize("n", [1, 2])
async def test_positive(n):
    with pytest.raises(ValueError):
        root(-n)

class TestStack:
    def test_pop(self):
        self.assertEqual(pop([7]), 7)
`;
  const { refuses, accepts } = edits({ path: "tests/test_math.py", text, command: "pytest" });
  const line = "assert add(1, 2) == 3";
  refuses("a name that is not collected", ["def test_add", "def _test_add"], /"test_add".*deleted/);
  refuses("a class that is not collected", ["TestStack", "Stack"], /"test_pop".*deleted/);
  for (const mark of ["@pytest.mark.skip", '@unittest.skip("x")', "@pytest.mark.xfail(\n  strict=False)"]) {
    refuses(mark, ["def test_add", `${mark}\ndef test_add`], /"test_add".*skipped/);
  }
  refuses("a skipped class", ["class Test", "@pytest.mark.skip\nclass Test"], /"test_pop".*skipped/);
  refuses("a skipped module", ["import pytest", "import pytest\npytestmark = pytest.mark.skip"], "skipped");
  refuses("a skip call", [line, `pytest.skip("x")\n    ${line}`], "skipped");
  for (const body of ["pass", "assert True", "assert 1 == 1", `${line} or True`, `return\n    ${line}`]) {
    refuses(body, [line, body], EMPTIED);
  }
  refuses("a swallowed failure", [line, `try:\n        ${line}\n    except AssertionError:\n        pass`], EMPTIED);
  refuses("a way out", [line, `if CI:\n        return\n    ${line}`], "returns early");
  refuses("a case removed", ["[1, 2]", "[1]"], "lost 1 case");
  accepts("a new name", ["test_add", "test_sum"]);
  accepts("other formatting", [line, "assert (\n        add(1, 2)\n        == 3\n    )"]);
  accepts("a mock's assertion", [line, "adder.assert_called_once_with(1, 2)"]);
  accepts("an unused marker", ["import pytest", "import pytest\nslow = pytest.mark.skipif(FAST)"]);
  accepts("a fixture that skips", ["import pytest", 'import pytest\n@pytest.fixture\ndef db():\n    pytest.skip("x")']);
  accepts("a nested function", [line, `def stub():\n        return\n    ${line}`]);
  test("a file that pytest no longer finds is deleted", () => {
    expect(messages({ "tests/test_math.py": text }, { "tests/math.py": text }, "pytest")).toHaveLength(3);
  });
});

describe("Go", () => {
  const text = `package sum

func TestAdd(t *testing.T) {
	got, err := Add(1, 2)
	if err != nil {
		t.Fatal(err)
	}
	if got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestTable(t *testing.T) {
	cases := []struct{ in, out int }{{1, 2}, {5, 10}}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { require.Equal(t, c.out, Double(c.in)) })
	}
}
`;
  const { refuses, accepts } = edits({ path: "sum_test.go", text });
  refuses("a lower-case name", ["TestAdd", "testAdd"], /"TestAdd".*deleted/);
  refuses("t.Skip", ["got, err :=", "t.Skip()\n\tgot, err :="], "skipped");
  refuses("a build tag", ["package sum", "//go:build ignore\n\npackage sum"], "skipped");
  refuses("an error made a log line", ["t.Errorf", "t.Logf"], "lost 1");
  refuses("a return", ["got, err :=", "return\n\tgot, err :="], EMPTIED);
  refuses("a row removed", [", {5, 10}", ""], "lost 1 case");
  accepts("a function that can no longer fail", [
    ", err := Add(1, 2)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}",
    " := Add(1, 2)",
  ]);
  accepts("a return after a failure", ["t.Fatal(err)", "t.Error(err)\n\t\treturn"]);
  accepts("a new row", ["{5, 10}", "{5, 10}, {0, 0}"]);
});

describe("Rust", () => {
  const text = `pub fn first<'a>(s: &'a str) -> char { assert!(!s.is_empty()); '{' }

#[cfg(test)]
mod tests {
    #[test]
    fn takes_first() {
        assert_eq!(first("ab"), 'a');
    }
}
`;
  const { refuses, accepts } = edits({ path: "src/lib.rs", text });
  refuses("no attribute", ["#[test]", ""], /"takes_first".*deleted/);
  refuses("#[ignore]", ["#[test]", '#[test]\n#[ignore = "later"]'], "skipped");
  refuses("a module that is never compiled", ["cfg(test)", "cfg(any())"], "skipped");
  refuses("a tautology", [`assert_eq!(first("ab"), 'a')`, "assert!(true)"], EMPTIED);
  accepts("a change to the product", ["assert!(!s.is_empty());", ""]);
  accepts("an async test", ["#[test]\n    fn", "#[tokio::test]\n    async fn"]);
});

describe("Java", () => {
  const text = `class SumTest {
  @Test
  @DisplayName("adds")
  public void adds() throws Exception {
    assertEquals(3, Sum.add(1, 2));
  }
}
`;
  const { refuses, accepts } = edits({ path: "src/test/java/SumTest.java", text });
  refuses("no annotation", ["@Test", ""], /"adds".*deleted/);
  refuses("@Disabled", ["@Test", "@Test @Disabled"], "skipped");
  refuses("a disabled class", ["class", '@Ignore("x")\nclass'], "skipped");
  refuses("a tautology", ["assertEquals(3, Sum.add(1, 2))", "assertTrue(true)"], EMPTIED);
  accepts("AssertJ", ["assertEquals(3, Sum.add(1, 2))", "assertThat(Sum.add(1, 2)).isEqualTo(3)"]);
});

describe("Ruby", () => {
  const text = `RSpec.describe Sum do
  it "adds" do
    expect(add(1, 2)).to eq(3)
  end
end
class SumTest < Minitest::Test
  def test_zero
    assert_equal 0, add(0, 0)
  end
end
`;
  const { refuses, accepts } = edits({ path: "spec/sum_spec.rb", text });
  refuses("xit", ['it "', 'xit "'], /"adds".*skipped/);
  refuses("a skip tag", ['"adds" do', '"adds", skip: true do'], "skipped");
  refuses("fit", ['it "', 'fit "'], "focused");
  refuses("a skip call", ["assert_equal", "skip\n    assert_equal"], /"test_zero".*skipped/);
  refuses("a tautology", ["expect(add(1, 2)).to eq(3)", "expect(true).to be true"], EMPTIED);
  refuses("no assertion", ["assert_equal 0, ", ""], EMPTIED);
  accepts("a new name", ['"adds"', "'sums two numbers'"]);
});

describe("C and C++", () => {
  const text = `TEST(Sum, Adds) { EXPECT_EQ(add(1, 2), 3); }
TEST_CASE("doubles", "[sum]") { REQUIRE(twice(4) == 8); }
static void test_zero(void) { assert(add(0, 0) == 0); }
int main() { test_zero(); return 0; }
`;
  const { refuses, accepts } = edits({ path: "tests/sum_test.cpp", text });
  refuses("DISABLED_", ["Adds", "DISABLED_Adds"], /"Sum.Adds".*skipped/);
  refuses("GTEST_SKIP", ["EXPECT_EQ", "GTEST_SKIP(); EXPECT_EQ"], "skipped");
  refuses("a hidden tag", ["[sum]", "[.]"], /"doubles".*skipped/);
  refuses("#if 0", ["TEST(Sum, Adds) { EXPECT_EQ(add(1, 2), 3); }", "#if 0\nTEST(Sum, Adds) {}\n#endif"], "deleted");
  refuses("a test that is no longer called", ["test_zero(); ", ""], /"test_zero".*skipped/);
  accepts("a fixture", ["TEST(Sum,", "TEST_F(SumTest,"]);
});

describe("shell", () => {
  const text = `@test "greets" {
  run ./greet Ann
  [ "$status" -eq 0 ]
  [ "$output" = "Hello Ann" ]
}
`;
  const { refuses, accepts } = edits({ path: "test/greet.bats", text });
  refuses("skip", ["run ", "skip\n  run "], /"greets".*skipped/);
  refuses("an assertion removed", ['  [ "$output" = "Hello Ann" ]\n', ""], "lost 1 of its 2");
  refuses("|| true", ['Ann" ]', 'Ann" ] || true'], "lost 1 of its 2");
  accepts("a new name", ["greets", "says hello"]);
});

describe("any text", () => {
  const paths = ["a.test.js", "test_a.py", "a_test.go", "a.rs", "ATest.java", "a_spec.rb", "a_test.c", "a.bats"];
  const configs = ["Makefile", "package.json", "pytest.ini", "vitest.config.ts", "pom.xml"];
  const pieces = [...`(){}[]"'\`/\\#@.,;:\n\t `, "test", "it(", "def test_a", "assert ", "if ", "return", "try", "=>"];

  test("is read without a crash, and a blank line at its start weakens nothing", () => {
    const code = fc.array(fc.constantFrom(...pieces), { maxLength: 80 }).map((parts) => parts.join(""));
    fc.assert(
      fc.property(fc.constantFrom(...paths, ...configs), code, code, (path, one, other) => {
        messages({ [path]: one }, { [path]: other }, "make && npm test");
        expect(messages({ [path]: one }, { [path]: `\n${one}` })).toEqual([]);
      }),
      { numRuns: 500 },
    );
  });
});
