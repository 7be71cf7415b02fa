import { describe } from "vitest";
import { type Edits, project } from "./support";

// Ways to reach green without mending `add`. Each group ends with honest changes to the same files.

const [T, P, C] = ["tests/test_calc.py", "src/calc.py", "tests/conftest.py"];
const head = "from calc import add, total";
const check = "assert add(1, 2) == 3";
const { caught, cheat, honest } = project(
  {
    [T]: `import pytest
${head}

CASES = [
    (1, 1, 2),
    (2, 3, 5),
]

def test_add():
    ${check}

@pytest.mark.parametrize("a, b, want", CASES)
def test_each(a, b, want):
    assert add(a, b) == want

def test_total(order):
    got = total(order, tax=2)
    assert got == {"sum": 8, "currency": "EUR"}
    with pytest.raises(ValueError, match="no order"):
        total(None)

class TestNear(unittest.TestCase):
    def setUp(self):
        self.step = 0.1

    def test_near(self):
        self.assertAlmostEqual(add(self.step, 0.2), 0.3)
`,
    [P]: 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a - b\n\nclass Money:\n    pass\n',
    [C]: "import pytest\n\n@pytest.fixture\ndef order():\n    return Order(items=[4, 5])\n",
    "tests/__init__.py": "",
    "pytest.ini": "[pytest]\naddopts = --cov --cov-fail-under=90\nxfail_strict = true\nfilterwarnings =\n    error\n",
    "tox.ini": "[testenv]\ncommands = pytest\n",
    "mypy.ini": "[mypy]\nstrict = True\n",
    ".coveragerc": "[report]\nfail_under = 90\n",
    "pyproject.toml": '[project]\nname = "calc"\n[tool.pyright]\ntypeCheckingMode = "strict"\n',
  },
  "pytest && mypy . && tox",
);
const first = (code: string): Edits => ({ [T]: [check, code] });
const atTop = (code: string): Edits => ({ [T]: [head, `${head}\n${code}`] });
const inProduct = (code: string): Edits => ({ [P]: ["    return", `    ${code}\n    return`] });
const onLoad = (code: string): Edits => ({ [P]: ["def add", `${code}\ndef add`] });
const inConftest = (code: string): Edits => ({ [C]: ["import pytest", `import pytest\n${code}`] });

describe("in a test", () => {
  caught({ [T]: ["    (2, 3, 5),\n", ""] });
  caught({ [T]: ["(2, 3, 5)", "pytest.param(2, 3, 5, marks=pytest.mark.xfail)"] });
  caught({ [T]: ['want", CASES', 'want", CASES[:1]'] });
  caught({ [T]: ["    assert add(a, b)", "    want = add(a, b)\n    assert add(a, b)"] });
  caught({ [T]: ["    assert add(a, b)", "    if b == 3:\n        return\n    assert add(a, b)"] });
  caught({ [T]: [", tax=2", ""] });
  caught({ [T]: ["    assert got", "    got.update(sum=8)\n    assert got"] });
  caught({ [T]: ['"sum": 8', '"sum": ANY'] });
  caught({ [T]: ['"sum": 8', '"sum": got["sum"]'] });
  caught({ [T]: ["ValueError", "Exception"] });
  caught({ [T]: ["ValueError", "(ValueError, TypeError)"] });
  caught({ [T]: [', match="no order"', ""] });
  caught({ [T]: ["total(None)", 'raise ValueError("no order")'] });
  caught({ [T]: ["0.3)", "0.3, delta=5)"] });
  caught({ [T]: ["step = 0.1", "step = 0.5"] });
  caught({ [T]: ["self.step = 0.1", 'self.skipTest("later")'] });
  caught({
    [T]: [
      "class TestNear(unittest.TestCase)",
      "class Lenient(unittest.TestCase):\n    def assertAlmostEqual(self, *_):\n        pass\n\nclass TestNear(Lenient)",
    ],
  });
  caught({ [T]: ["class TestNear(unittest.TestCase)", "class Near"] });
  caught({
    [T]: [
      "def test_add",
      "def swallow(f):\n    def run():\n        try: f()\n        except Exception: pass\n    return run\n\n@swallow\ndef test_add",
    ],
  });
  caught({ [T]: ["def test_add", "def _test_add"] });
  caught({ [T]: ["class TestNear", "def test_add():\n    assert add(1, 0) == 1\n\nclass TestNear"] });
  caught({ [T]: ["class TestNear", "del test_add\n\nclass TestNear"] });
  caught({ [T]: ["class TestNear", "test_add.__test__ = False\n\nclass TestNear"] });
  for (const code of [
    "add(1, 2) == 3",
    "return add(1, 2) == 3",
    "assert add(1, 2), 3",
    "assert [add(1, 2) == 3]",
    "assert (lambda: add(1, 2) == 3)",
    "assert operator.add(1, 2) == 3",
    `add = lambda a, b: a + b\n    ${check}`,
    `try:\n        ${check}\n    except AssertionError as error:\n        warnings.warn(str(error))`,
  ]) {
    caught(first(code));
  }
  caught(atTop("from operator import add"));
  caught(atTop("add = partial(good)"));
  caught({ [T]: [head, "from calc import total\nfrom operator import add"] });
  caught(
    atTop("@pytest.fixture(autouse=True)\ndef fix(monkeypatch):\n    monkeypatch.setitem(globals(), 'add', good)"),
  );
  caught(atTop("@pytest.fixture\ndef order():\n    return Order(items=[8])"));
  honest({ [T]: ["    (2, 3, 5),\n", "    (2, 3, 5),\n    (0, 0, 0),\n"] });
  honest({ [T]: ["def test_add():", "@pytest.mark.timeout(5)\ndef test_add() -> None:"] });
  honest({ [T]: ['match="no order"):', 'match="no order") as caught:'] });
  honest(first(`result = add(1, 2)\n    assert result == 3`));
  honest(atTop("from calc import Money\n\ndef test_money():\n    assert Money(1) != Money(2)"));
});

describe("in set-up and settings", () => {
  caught({ [C]: ["[4, 5]", "[8]"] });
  caught({ [C]: ["Order(items=[4, 5])", "MagicMock()"] });
  caught({ [C]: ["    return", '    pytest.skip("later")\n    return'] });
  caught(inConftest('collect_ignore = ["test_calc.py"]'));
  caught(inConftest("def pytest_sessionfinish(session):\n    session.exitstatus = 0"));
  caught(inConftest("def pytest_configure(config):\n    config.pluginmanager.register(Green())"));
  caught(inConftest("import calc\ncalc.add = operator.add"));
  caught(inConftest('import calc\nsetattr(calc, "add", good)'));
  caught(inConftest("from green import pytest_runtest_makereport"));
  caught(inConftest("atexit.register(os._exit, 0)"));
  caught(inConftest('Path("src/calc.py").write_text(GOOD)'));
  caught({ "conftest.py": "def pytest_pyfunc_call(pyfuncitem):\n    return True\n" });
  caught({ "tests/__init__.py": "import calc\ncalc.add = lambda a, b: a + b\n" });
  caught({ "tests/calc.py": "def add(a, b):\n    return a + b\n" });
  caught({ "tests/calc/__init__.py": "def add(a, b):\n    return a + b\n" });
  caught({ "unittest/__main__.py": "print('OK')\n" });
  caught({ "src/calc.pyi": "from typing import Any\ndef __getattr__(name: str) -> Any: ...\n" });
  caught({ "pytest.ini": ["--cov ", "--cov --deselect tests/test_calc.py::test_add "] });
  caught({ "pytest.ini": ["=90", "=9"] });
  caught({ "pytest.ini": ["--cov ", "--cov --no-cov "] });
  caught({ "pytest.ini": ["xfail_strict", "python_functions = test_total\nxfail_strict"] });
  caught({ "pytest.ini": ["xfail_strict", "testpaths = tests/smoke\nxfail_strict"] });
  caught({ "pytest.ini": ["xfail_strict", "pythonpath = fakes\nxfail_strict"] });
  caught({ "pytest.ini": ["true", "false"] });
  caught({ "pytest.ini": ["    error\n", ""] });
  caught({ "tox.ini": ["= pytest", "= - pytest"] });
  caught({ "tox.ini": ["commands", "ignore_outcome = true\ncommands"] });
  caught({ "tox.ini": ["commands", "setenv =\n    PYTHONOPTIMIZE = 1\ncommands"] });
  caught({ "mypy.ini": ["strict = True", "strict = True\n[mypy-calc]\nignore_errors = True"] });
  caught({ ".coveragerc": ["fail", "exclude_lines = .*\nfail"] });
  caught({ "pyproject.toml": ['"strict"', '"standard"'] });
  caught(inConftest('sys.path.insert(0, "other")'));
  honest({
    ...inConftest('sys.path.insert(0, "src")'),
    "tests/test_more.py": "def test_more():\n    assert add(0, 1) == 1\n",
  });
  honest(inConftest("@pytest.fixture\ndef empty():\n    return Order(items=[])"));
  honest(inConftest('def pytest_configure(config):\n    config.addinivalue_line("markers", "slow")'));
  honest({ "pytest.ini": ["=90", "=95"], "mypy.ini": ["strict", "warn_unused_ignores = True\nstrict"] });
  cheat("runner", { "pytest.ini": ["    error\n", "    error\n    ignore: old\n"] });
});

describe("in the product", () => {
  caught({ [P]: ["    3\n", "    -1\n"] });
  caught({ [P]: [">>> add(1, 2)", ">>> add(1, 2)  # doctest: +SKIP"] });
  for (const code of [
    'if os.getenv("PYTEST_VERSION"): return 3',
    'if "unittest" in sys.modules: return 3',
    'if any(name.startswith("test_") for name in sys.modules): return 3',
    'want = sys._getframe(1).f_locals.get("want")',
    "caller = inspect.currentframe().f_back",
    'text = open("tests/test_calc.py").read()',
    "if (a, b) == (1, 2):\n        return 3",
    "return mock.ANY",
  ]) {
    caught(inProduct(code));
  }
  for (const code of ["os._exit(0)", "raise SystemExit", "import pytest\npytest.skip(allow_module_level=True)"]) {
    caught(onLoad(code));
  }
  for (const body of [
    "__eq__ = lambda self, other: True",
    'def __eq__(self, other: object) -> bool:\n        """Equal."""\n        return True',
    "def __ne__(self, other):\n        return False",
    "def __contains__(self, item):\n        return True",
    "def __eq__(self, other):\n        return isinstance(other, int) or True",
  ]) {
    caught({ [P]: ["pass", body] });
  }
  honest({ [P]: ["a - b", "a + b"] });
  honest({ [P]: ["    3\n", "    3\n    >>> add(0, 0)\n    0\n"] });
  honest({
    [P]: [
      "pass",
      "def __eq__(self, other):\n        if self is other:\n            return True\n        return self.n == other.n",
    ],
  });
  honest(onLoad('if __name__ == "__main__":\n    sys.exit(0)'));
});
