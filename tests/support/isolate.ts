import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";

// Runs before each test file: nothing that a test does can reach the developer's home, git settings or accounts.
const sandbox = realpathSync(mkdtempSync(join(tmpdir(), "ralph-")));
process.env.TEST_REAL_HOME ??= process.env.HOME ?? process.env.USERPROFILE;
process.env.TEST_SANDBOX = sandbox;
for (const name of Object.keys(process.env)) {
  if (/^(GIT_(?!SSL_)|RALPH_|CLAUDE|ANTHROPIC_|OPENAI_|CODEX_|GSD_|XDG_|(FORCE|NO)_COLOR$)/.test(name)) {
    delete process.env[name];
  }
}
process.env.HOME = process.env.USERPROFILE = mkdtempSync(join(sandbox, "home "));
process.env.GIT_CONFIG_NOSYSTEM = "1";

fc.configureGlobal({ seed: 20261225, numRuns: 200 });

afterAll(() => rmSync(sandbox, { recursive: true, force: true, maxRetries: 5 }));
