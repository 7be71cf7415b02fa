import { expect, test } from "vitest";
import { formatDiff } from "../../src/core/feedback/diff";

test("a patch that does not fit keeps the lines that differ", () => {
  const context = " const unchanged = 1;\n".repeat(3);
  const patch = `@@ -1,7 +1,7 @@\n${context}-const old = 1;\n+const now = 2;\n${context}`;
  const changes = [{ path: "a.js", status: "modified" as const, additions: 1, deletions: 1, patch }];
  const diff = { changes, stats: { filesChanged: 1, additions: 1, deletions: 1 } };
  expect(formatDiff(diff, { room: 2000, command: "git diff" })).toContain(patch.trimEnd());
  expect(formatDiff(diff, { room: 2000, command: "git diff", patchLines: 4 })).toMatch(
    /@@\n-const old = 1;\n\+const now = 2;\n```\nShortened/,
  );
});
