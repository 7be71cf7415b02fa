import { expect, test } from "vitest";
import { repo } from "../../support/project";
import { hasTmux, openClaude, scriptedModel } from "../support";
import { DONE, feedbackSeenBy, loop } from "./helpers";

const SUITE = `const test = require("node:test");
const assert = require("node:assert");
const { label } = require("./label");
for (let n = 0; n < 33; n++) {
  const key = "key" + String.fromCharCode(97 + (n % 26)).repeat(1 + n / 26);
  test("labels " + key, () => assert.deepStrictEqual({ [key]: label(n) }, { [key]: "item " + n }));
}
`;

test.skipIf(!hasTmux())("with 33 failing tests, 50 rows show the reply, what fails and what comes next", async () => {
  const project = repo({ "package.json": '{"scripts":{"test":"node --test"}}', "label.test.js": SUITE });
  const model = await scriptedModel([
    { write: { "label.js": `${"// A comment.\n".repeat(40)}exports.label = (n) => "Item " + n;\n` } },
    "I wrote the labels.",
    { wait: new Promise<void>(() => {}) },
  ]);
  const ui = await openClaude({ project, model, columns: 100, rows: 50 });
  try {
    await ui.submit("/ralph-loop Make the labels pass");
    await model.request(2);
    await ui.waitFor("Claude goes on");
    const screen = ui.screen({ history: false });
    expect(screen).toMatch(
      /I wrote the labels[\s\S]*Claude goes on[\s\S]*iteration 2 of 50[\s\S]*33 now[\s\S]*labels keya/,
    );
    expect(screen).not.toContain("1/50");
    const longer = /longer feedback is in (\S+)/.exec(feedbackSeenBy(model)[0])[1];
    expect(project.read(longer)).toMatch(/labels keym[\s\S]*\+exports\.label/);
  } finally {
    await ui.close();
  }
});

test("with no screen, the feedback is not shortened", async () => {
  const script = [{ write: { "notes.txt": "A line.\n".repeat(60) } }, "I took notes.", DONE];
  const { feedback } = await loop(repo(), "/ralph-loop Take notes", script);
  expect(feedback[0].match(/^\+A line/gm)).toHaveLength(60);
  expect(feedback[0]).toMatch(/\nHow to finish: .*$/);
});
