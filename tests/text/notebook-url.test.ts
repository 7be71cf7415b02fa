import fc from "fast-check";
import { expect, test } from "vitest";
import { parseNotebook } from "../../src/text/notebook-url";

const id = "0a1b2c3d-1111-4222-8333-444455556666";

test.each([
  [id, `https://notebooklm.google.com/notebook/${id}`],
  [` ${id.toUpperCase()}\r\n`, `https://notebooklm.google.com/notebook/${id}`],
  [`https://notebooklm.google.com/notebook/${id}?authuser=1#chat`, `https://notebooklm.google.com/notebook/${id}`],
  [`https://notebook.google.com/u/2/notebook/${id}/`, `https://notebook.google.com/notebook/${id}`],
  [`notebook.google.com/notebook/${id}`, `https://notebook.google.com/notebook/${id}`],
  [
    `https://notebooklm.cloud.google.com/global/notebook/${id}?project=7`,
    `https://notebooklm.cloud.google.com/global/notebook/${id}`,
  ],
])("reads %j", (text, url) => {
  expect(parseNotebook(text)).toEqual({ id, url });
  expect(parseNotebook(url)).toEqual({ id, url });
});

test.each([
  "",
  "my notebook",
  id.slice(1),
  `${id}0`,
  "https://notebooklm.google.com/",
  `https://notebooklm.google.com/notebook/${id}0`,
  `https://notebooklm.google.com/other/notebook/${id}`,
  `https://notebooklm.google.com.example.invalid/notebook/${id}`,
  `https://notebooklm.google.com@example.invalid/notebook/${id}`,
  `ftp://notebooklm.google.com/notebook/${id}`,
])("refuses %j", (text) => {
  expect(parseNotebook(text)).toBeNull();
});

test("whatever surrounds an id, the result is that id on a Google host, or nothing", () => {
  const noise = fc.string({ unit: "binary" });
  const start = fc.oneof(noise, fc.constant("https://notebook.google.com/notebook/"));
  fc.assert(
    fc.property(start, noise, (before, after) => {
      const notebook = parseNotebook(before + id + after);
      if (notebook) expect(notebook.url).toMatch(new RegExp(`^https://notebook(lm)?\\.google\\.com/notebook/${id}$`));
    }),
  );
});
