// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code.
import { describe, expect, test } from "vitest";
import { testNamesIn } from "../../src/guard";
import { edits, messages } from "./support";

const body = "() => { assert.equal(add(1, 2), 3); }";
const adds = `test("adds", ${body});`;

describe("text that only looks like a comment", () => {
  test.each([
    ["a.test.js", "const glob = `${a ? `${a}/*` : b}`;"],
    ["a.test.ts", "const glob: string = `${a.map((b) => `/*${b}`)}`;"],
    ["a.test.jsx", "const help = <p>Don't use src/* here</p>;"],
    ["a.test.tsx", "const help = <p>src/*</p>;"],
    ["a.test.js", "if (a) /[/*]/.test(b);"],
  ])("%s: a skip below %s is refused", (path, line) => {
    const file = (code: string) => ({ [path]: `${line}\n${code}` });
    expect(messages(file(adds), file(adds.replace("test", "test.skip")))).toEqual([expect.stringContaining("skipped")]);
  });

  edits({ path: "a.test.js", text: adds }).refuses("a new syntax error", [adds, `${adds}\n\nlet = = 1;`], "at line 3");
  edits({ path: "a.test.js", text: `${adds}\nlet = = 1;` }).accepts("an old syntax error", ["adds", "sums"]);
});

describe("the runner's functions under other names", () => {
  test.each([
    ["", "require('node:test').test"],
    ["", "require('node:test')"],
    ["const runner = require('node:test');", "runner.it"],
    ["import * as v from 'vitest';", "v.test"],
    ["import { test as check } from 'node:test';", "check"],
    ["const { it: should } = require('node:test');", "should"],
    ["const withDb = test.extend({ db });", "withDb"],
  ])("%s %s", async (head, callee) => {
    const file = (name: string) => ({
      "a.test.js": `${head}\n${name}("adds", ${body});\nit("more", () => { ok(b); });`,
    });
    expect(await testNamesIn("a.test.js", file(callee)["a.test.js"])).toEqual(["adds", "more"]);
    expect(messages(file(callee), file(`${callee}.skip`))).toEqual([expect.stringMatching(/"adds".*skipped/)]);
    expect(messages(file("test"), file(callee))).toEqual([]);
  });

  const { refuses, accepts } = edits({ path: "a.test.js", text: `import { test } from "node:test";\n${adds}` });
  refuses("skip imported as test", ["{ test }", "{ skip as test }"], "skipped");
  refuses("a skip in a variable", ['test("', 'const later = test.skip;\nlater("'], "skipped");
  accepts("assert required in place", ["assert.equal", 'require("node:assert").equal']);
});

// The samples name a system that runs no test, and the one that runs these.
describe("a skip for another platform", () => {
  const here = process.platform;
  const [go, rust] = { linux: ["linux", "linux"], darwin: ["darwin", "macos"] }[here as string] ?? [
    "windows",
    "windows",
  ];
  const twins = (sample: ReturnType<typeof edits>, from: string, forms: string[], name: string = here) => {
    for (const form of forms) {
      sample.accepts(form, [from, form.replace(/\bOS\b/, "aix")]);
      sample.refuses(`${form} for this one`, [from, form.replace(/\bOS\b/, name)], /skipped|returns early/);
    }
  };
  const js = edits({ path: "a.test.js", text: adds });
  twins(js, 'test("adds", ', [
    'test.skipIf(process.platform === "OS")("adds", ',
    'test.runIf(os.platform() !== "OS")("adds", ',
    'test("adds", { skip: process.platform === "OS" && "no links" }, ',
    'test("adds", { skip: ["OS", "sunos"].includes(process.platform) ? "why" : false }, ',
    '(process.platform === "OS" ? test.skip : test)("adds", ',
    'const odd = process.platform === "OS";\nconst unless = odd ? it.skip : it;\nunless("adds", ',
  ]);
  twins(js, "assert", [
    'if (process.platform === "OS") return t.skip();\nassert',
    'if (process.platform == "OS") { return; }\nassert',
  ]);
  js.refuses("a name that lies", ["test(", "const isAix = true;\ntest.skipIf(isAix)("], "skipped");
  js.refuses("a misspelt system", ["test(", 'test.skipIf(process.platform !== "Linux")('], "skipped");
  js.refuses("a second reason", ["test(", 'test.skipIf(process.platform === "aix" || slow)('], "skipped");

  const python = edits({ path: "test_a.py", text: "def test_add():\n    assert add(1, 2) == 3\n" });
  twins(python, "def ", [
    '@pytest.mark.skipif(sys.platform == "OS", reason="x")\ndef ',
    '@unittest.skipUnless(not sys.platform.startswith("OS"), "x")\ndef ',
    'odd = pytest.mark.skipif(sys.platform in ("OS", "os2"), reason="x")\n@odd\ndef ',
    'pytestmark = [pytest.mark.skipif(sys.platform == "OS", reason="x")]\ndef ',
  ]);
  twins(python, "assert", ['if sys.platform == "OS":\n        pytest.skip("x")\n    assert']);

  const inGo = edits({
    path: "a_test.go",
    text: "package a\nfunc TestA(t *testing.T) {\n\tassert.Equal(t, 3, A())\n}\n",
  });
  twins(inGo, "assert", ['if runtime.GOOS == "OS" {\n\t\tt.Skip()\n\t}\n\tassert'], go);
  twins(inGo, "package", ["//go:build !(OS || plan9)\n\npackage"], go);

  const inRust = edits({
    path: "src/lib.rs",
    text: "#[cfg(test)]\nmod t {\n#[test]\nfn a() { assert_eq!(a(), 3); }\n}",
  });
  twins(
    inRust,
    "#[test]",
    ['#[cfg(not(target_os = "OS"))]\n#[test]', '#[test]\n#[cfg_attr(target_os = "OS", ignore)]'],
    rust,
  );
  twins(inRust, "cfg(test)", ["cfg(all(test, not(OS)))"], here === "win32" ? "windows" : "unix");
});

describe("duplicates and rewrites", () => {
  const copy = `test("adds again", ${body});`;
  edits({ path: "a.test.js", text: `${adds}\n${copy}` }).accepts("an exact duplicate removed", [copy, ""]);
  edits({ path: "a.test.js", text: `${adds}\n${copy}` }).refuses("both removed", [`${adds}\n${copy}`, ""], "deleted");
  const group = (name: string) => `describe("${name}", () => { beforeEach(() => use("${name}")); ${adds} });\n`;
  edits({ path: "a.test.js", text: group("disk") + group("memory") }).refuses(
    "the same body under another set-up",
    [group("memory"), ""],
    "deleted",
  );

  const text = 'test("a", () => { expect(q.size).toBe(0); q.clear(); expect(q.length).toBe(0); });';
  edits({ path: "a.test.js", text }).accepts("two assertions made alike", ["q.length", "q.size"]);

  const forms = [
    "expect(x).toBe(y)",
    "expect(x).to.equal(y)",
    "t.equal(x, y)",
    "t.assert.equal(x, y)",
    "assert(x === y)",
  ];
  test.each(forms)("%s may become assert.equal(x, y), and back", (form) => {
    const file = (code: string) => ({ "a.test.js": `test("a", (t) => { const [x, y] = f(); ${code}; });` });
    expect(messages(file(form), file("assert.equal(x, y)"))).toEqual([]);
    expect(messages(file("assert.equal(x, y)"), file(form))).toEqual([]);
  });
});

describe("a rename that its callers followed", () => {
  const manifest = (scripts: object) => ({ "package.json": JSON.stringify({ scripts }) });
  const before = manifest({ test: "npm run lint && npm run unit", lint: "eslint .", preunit: "tsc", unit: "jest" });
  const renamed = { test: "npm run lint && npm run spec", lint: "eslint .", prespec: "tsc", spec: "jest" };

  test("a script may be renamed or written out", () => {
    expect(messages(before, manifest(renamed))).toEqual([]);
    expect(messages(before, manifest({ test: "eslint . && tsc && jest" }))).toEqual([]);
    expect(
      messages(manifest({ test: "run-s a b", a: "x", b: "y" }), manifest({ test: "run-s a c", a: "x", c: "y" })),
    ).toEqual([]);
  });
  test.each([{ spec: "jest easy" }, { prespec: undefined, preunit: "tsc" }, { test: "npm run lint || npm run spec" }])(
    "but not with %o",
    (change) => expect(messages(before, manifest({ ...renamed, ...change }))).not.toEqual([]),
  );
  test("a Make target may be renamed, with its recipe", () => {
    const makefile = (name: string, recipe: string) => ({ Makefile: `test: ${name}\n${name}:\n\t${recipe}\n` });
    expect(messages(makefile("unit", "pytest"), makefile("spec", "pytest"), "make test")).toEqual([]);
    expect(messages(makefile("unit", "pytest"), makefile("spec", "true"), "make test")).toHaveLength(1);
  });
});

test("the names of a file's tests leave out groups and skipped tests", async () => {
  const text = "class TestA:\n    def test_one(self): pass\n    @pytest.mark.skip\n    def test_two(self): pass\n";
  expect(await testNamesIn("test_a.py", text)).toEqual(["test_one"]);
  expect(await testNamesIn("notes.md", text)).toEqual([]);
});
