import { expect, test } from "vitest";
import { tableLines } from "../../src/cli/output";
import { clip } from "../../src/views/terminal";

const FAMILY = "👨‍👩‍👧‍👦";

test("a table's columns line up whatever is in them", () => {
  const rows = ["✅", FAMILY, "日本", "e\u0301"].map((name) => [name, "x"]);
  const lines = tableLines(["NAME", "NEXT"], rows).map(({ text }) => text);
  expect(lines).toEqual(["NAME  NEXT", "✅    x", `${FAMILY}    x`, "日本  x", "e\u0301     x"]);
});

test("a joined emoji is cut whole or not at all", () => {
  expect([3, 4].map((width) => clip(`a${FAMILY}bcd`, width))).toEqual(["a…", `a${FAMILY}…`]);
});
