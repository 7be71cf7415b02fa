import { readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Inbox, postMessage } from "../../src/runner/inbox";
import { checkout, folder } from "../support/project";

function inboxWith(files: Record<string, string | Buffer> = {}) {
  const loop = folder(Object.fromEntries(Object.entries(files).map(([name, text]) => [`inbox/${name}`, text])));
  for (const name of Object.keys(files)) utimesSync(loop.path(`inbox/${name}`), 0, 0);
  const warnings: string[] = [];
  return { loop, warnings, inbox: new Inbox(loop.root, (text) => warnings.push(text)) };
}

describe("the inbox", () => {
  it("opens format 1", () => {
    const { inbox } = inboxWith({ "1.json": readFileSync(join(checkout, "tests/fixtures/formats/inbox-v1.json")) });

    expect(inbox.pending()).toEqual([{ id: "1.json", kind: "steer", text: "Leave the public API as it is." }]);
  });

  it("keeps any notes exactly and in order, even when the clock has gone back", () => {
    const { loop, inbox } = inboxWith({ "9000000000000-steer.json": '{"type":"steer","text":"first"}' });
    const texts = fc.sample(fc.string({ unit: "binary" }), 30).map((text) => `${text}.`);

    for (const text of texts) postMessage(loop.root, { type: "followup", text });

    expect(inbox.pending().map(({ text }) => text)).toEqual(["first", ...texts]);
  });

  it("reads a file saved with a BOM, CRLF or as UTF-16", () => {
    const json = '\ufeff{\r\n"type": "steer", "text": "café"\r\n}\r\n';
    const { inbox } = inboxWith({ "1.json": json, "2.JSON": Buffer.from(json, "utf16le") });

    expect(inbox.pending().map(({ text }) => text)).toEqual(["café", "café"]);
  });

  it.each([
    "",
    "null",
    '{"type":"dance"}',
    '{"type":"steer"}',
    '{"type":"steer","text":" "}',
    '{"version":2,"type":"stop"}',
  ])("sets %j aside, once, and reads on", (text) => {
    const { loop, inbox, warnings } = inboxWith({ "1.json": text, "2.json": '{"type":"pause"}' });

    inbox.read();

    expect(inbox.read()).toEqual({ notes: [], commands: [{ id: "2.json", type: "pause" }] });
    expect(warnings).toHaveLength(1);
    expect(loop.read(`inbox/${/set aside as (\S+)\.$/.exec(warnings[0] ?? "")?.[1]}`)).toBe(text);
  });

  it("leaves temporary and hidden files alone", () => {
    const { inbox, warnings } = inboxWith({ "1.json.tmp": "{", ".2.json": "{" });

    expect([inbox.pending(), warnings]).toEqual([[], []]);
  });
});
