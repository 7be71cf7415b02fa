import fc from "fast-check";
import { expect, test } from "vitest";
import { safeName, truncate } from "../../src/text/text";
import { formatDuration, parseDuration } from "../../src/text/units";

test("durations are read with their unit, and refused without one", () => {
  expect(["1s", "5m", "2H", "1.5h", "1h30m", "250ms"].map(parseDuration)).toEqual([
    1000, 300_000, 7_200_000, 5_400_000, 5_400_000, 250,
  ]);
  expect(["30", "0s", "-1s", "m", "5 minutes", "99d"].map(parseDuration)).toEqual(Array(6).fill(null));
});

test("a duration that ralph prints can be typed back", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 2e9 }), (ms) => Math.abs(parseDuration(formatDuration(ms)) - ms) <= 60_000),
  );
});

test("any text gives a safe name, and is cut between characters", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.nat(12), (text, limit) => {
      expect(safeName(text)).toMatch(/^[a-z0-9][a-z0-9-]*$/);
      expect(truncate(text, limit).isWellFormed()).toBe(true);
    }),
  );
});
