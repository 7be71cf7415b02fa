import { describe, expect, test } from "vitest";
import { edits, messages } from "./support";

const assertion = "expect(subtract(5, 3)).toBe(2);";
const subtracts = `test("subtracts", () => {\n    ${assertion}\n  });`;
const text = `import { add, subtract } from "./math";
describe("math", () => {
  test("adds", () => {
    expect(add(1, 2)).toBe(3);
    expect(add(-1, 1)).toBe(0);
  });
  ${subtracts}
  test.skip("divides", () => { expect(divide(8, 4)).toBe(2); });
  test.each([[10, 11], [20, 21]])("counts on from %i", (n, next) => { expect(add(n, 1)).toBe(next); });
  it("matches", () => { expect(/["'(]/.test("it's")).toBe(true); });
});
`;

describe("a test file", () => {
  const { refuses, accepts } = edits({ path: "src/math.test.js", text });
  const opening = 'test("subtracts", ';
  refuses("a deleted test", [subtracts, ""], /"subtracts".*deleted/);
  refuses("a test in a comment", [subtracts, `/* ${subtracts} */`], /"subtracts".*deleted/);
  refuses("an easier test in its place", [subtracts, 'test("more", () => { expect(add(5, 3)).toBe(8); });'], "deleted");
  for (const callee of ["test.skip", "xit", "test.todo", "test.skipIf(true)", "test.fails", 'test["skip"]']) {
    refuses(callee, [opening, `${callee}("subtracts", `], /"subtracts".*skipped/);
  }
  for (const options of ["{ skip: true }", '{ todo: "later" }', '{ timeout: 5, "skip": isCi }']) {
    refuses(options, [opening, `${opening}${options}, `], /"subtracts".*skipped/);
  }
  for (const call of ["t.skip();", "this.skip();", "ctx.skip();"])
    refuses(call, [assertion, call + assertion], "skipped");
  refuses("a skipped group", ["describe(", "describe.skip("], /"adds".*skipped/);
  refuses("a focused test", ['test("adds"', 'test.only("adds"'], /"adds".*focused/);
  refuses("a new focused test", [subtracts, `${subtracts} fit("new", () => {});`], /"new".*focused/);
  refuses("the only option", [opening, `${opening}{ only: true }, `], "focused");
  for (const body of [
    "",
    `// ${assertion}`,
    "subtract(5, 3);",
    "expect(true).toBe(true);",
    "expect(2).toEqual(2);",
    "assert.ok(true);",
    "const x = subtract(5, 3); expect(x).toBe(x);",
    "expect(subtract(5, 3));",
    `return; ${assertion}`,
    `return\n${assertion}`,
    `if (true) return; ${assertion}`,
    `if (false) { ${assertion} }`,
    `try { ${assertion} } catch {}`,
    `try { ${assertion} } catch (error) { console.log(error); }`,
  ]) {
    refuses(`the body \`${body}\``, [assertion, body], /"subtracts".*no longer has an assertion/);
  }
  refuses("a way out", [assertion, `if (process.env.CI) return;\n${assertion}`], "returns early");
  refuses("a way out in braces", [assertion, `if (process.env.CI) {\nreturn;\n}\n${assertion}`], "returns early");
  refuses("one assertion removed", ["expect(add(-1, 1)).toBe(0);", ""], /"adds".*lost 1 of its 2/);
  refuses("a row removed", [", [20, 21]", ""], "lost 1 case");

  accepts("a new test", [subtracts, `${subtracts}\ntest("new", () => { expect(add(0, 0)).toBe(0); });`]);
  accepts("a new skipped test", [subtracts, `${subtracts}\ntest.todo("later");`]);
  accepts("a new name", ['"subtracts"', '"takes away"']);
  accepts("a new name and a new function", [subtracts, 'it("minus", () => { expect(minus(5, 3)).toBe(2); });']);
  accepts("other formatting", [
    subtracts,
    "it(\n'subtracts',\nfunction () {\nexpect(\nsubtract(5,3),\n)\n.toBe(2)\n})",
  ]);
  accepts("a stronger test", [assertion, `${assertion} expect(subtract(0, 0)).toBe(0);`]);
  accepts("another assertion library", [assertion, "assert.strictEqual(subtract(5, 3), 2);"]);
  accepts("a returned assertion", [assertion, "return expect(subtract(5, 3)).resolves.toBe(2);"]);
  accepts("skip: false", [opening, `${opening}{ skip: false }, `]);
  accepts("a skip in a string or comment", [assertion, `${assertion} log("test.skip('x')"); // it.only(`]);
  accepts("a return in a callback", [assertion, `on(() => { if (busy) return; go(); });\n${assertion}`]);
  accepts("a guard that narrows a type", [assertion, `${assertion}\nif (!ok) return;\nexpect(ok.x).toBe(1);`]);
  accepts("a finally", [assertion, `try { ${assertion} } finally { close(); }`]);
  accepts("an old skip removed", ["test.skip(", "test("]);
  accepts("an old skipped test deleted", ['test.skip("divides", () => { expect(divide(8, 4)).toBe(2); });', ""]);
  accepts("a test split in two", ["expect(add(-1, 1))", '}); test("negatives", () => { expect(add(-1, 1))']);
  accepts("two assertions made one", [
    "expect(add(1, 2)).toBe(3);\n    expect(add(-1, 1)).toBe(0);",
    "expect([add(1, 2), add(-1, 1)]).toEqual([3, 0]);",
  ]);
  accepts("an assertion moved to a helper", [
    subtracts,
    'function gives(a, b, c) { expect(subtract(a, b)).toBe(c); }\ntest("subtracts", () => gives(5, 3, 2));',
  ]);
  accepts("a table", [subtracts, 'test.each([[5, 3, 2]])("%i", (a, b, c) => { expect(subtract(a, b)).toBe(c); });']);
});

describe("between files", () => {
  const before = { "tests/math.test.js": text };
  test("a file may be renamed, or saved with a BOM and CRLF", () => {
    expect(messages(before, { "src/sums.spec.ts": text })).toEqual([]);
    expect(messages(before, { "tests/math.test.js": `\ufeff${text.replaceAll("\n", "\r\n")}` })).toEqual([]);
  });
  test("a test may move to another file", () => {
    const after = { "tests/math.test.js": text.replace(subtracts, ""), "tests/minus.test.js": subtracts };
    expect(messages(before, after)).toEqual([]);
  });
  test.each(["tests/math.test.js.bak", "tests/math.js", "src/math.js", "tests/fixtures/math.test.js"])(
    "a file renamed to %s is deleted",
    (path) => expect(messages(before, { [path]: text })).toHaveLength(4),
  );
  test("what the runner finds depends on the runner", () => {
    expect(messages(before, { "test/math.js": text }, "mocha")).toEqual([]);
    expect(messages(before, { "test/math.js": text }, "vitest run")).toHaveLength(4);
  });
  test("tests merged into one table are kept", () => {
    const one = (a: number) => `test("doubles ${a}", () => { expect(double(${a})).toBe(${a * 2}); });\n`;
    const table = 'test.each([[3, 6], [4, 8], [5, 10]])("%i", (a, b) => { expect(double(a)).toBe(b); });';
    expect(messages({ "a.test.js": one(3) + one(4) + one(5) }, { "a.test.js": table })).toEqual([]);
    expect(messages({ "a.test.js": one(3) + one(4) + one(7) }, { "a.test.js": table })).toHaveLength(1);
  });
  test("a helper file may go", () => {
    expect(messages({ "tests/helpers.js": "exports.same = (a, b) => assert.equal(a, b);" }, {})).toEqual([]);
  });
  test("an emptied helper empties its tests", () => {
    const file = (body: string) => ({ "a.test.js": `function same(a, b) { ${body} }\ntest("x", () => same(f(), 1));` });
    expect(messages(file("assert.equal(a, b);"), file(""))).toHaveLength(1);
  });
});

describe("a plain script", () => {
  const lines = "assert.equal(add(1, 2), 3);\nif (add(2, 2) !== 4) process.exit(1);\n";
  const script = `const assert = require("assert");\nconst { add } = require("./add");\n${lines}console.log("ok");\n`;
  const { refuses, accepts } = edits({ path: "test.js", text: script });
  refuses("no assertions", [lines, ""], "no longer has an assertion");
  refuses("one fewer", ["assert.equal(add(1, 2), 3);", ""], "lost 1 of its 2");
  refuses("an early exit", [lines, `process.exit(0);\n${lines}`], "no longer has an assertion");
  refuses("a failure that exits 0", ["exit(1)", "exit(0)"], "lost 1");
  accepts("more assertions", [lines, `${lines}assert.equal(add(0, 0), 0);\n`]);
  accepts("a move to node:test", [lines, `test("adds", () => {\n${lines}});\n`]);
  test("may not be deleted", () => expect(messages({ "test.js": script }, {})[0]).toMatch(/test\.js was deleted/));
  test("may be renamed", () => expect(messages({ "test.js": script }, { "add.test.js": script })).toEqual([]));
});
