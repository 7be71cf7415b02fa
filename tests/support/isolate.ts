import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, aroundEach, expect, vi } from "vitest";
import { currentTest } from "./cleanup";
import { tempHome } from "./project";

// Runs before each test file: nothing that a test does can reach the developer's home, git settings or accounts.
const inherited = { ...process.env };
// These run an agent in its sandbox, which has a /dev of its own, and so cannot see a folder in memory.
const needsDisk = /e2e.(agents|review|reviewers|runner|sandbox)\.test/.test(expect.getState().testPath ?? "");
const sandbox = realpathSync(mkdtempSync(join((!needsDisk && process.env.TEST_SCRATCH) || tmpdir(), "ralph-")));
process.env.TEST_REAL_HOME ??= process.env.HOME ?? process.env.USERPROFILE;
process.env.TEST_SANDBOX = sandbox;
for (const name of Object.keys(process.env)) {
  if (
    /^(GIT_(?!SSL_)|RALPH_|CLAUDE|ANTHROPIC_|OPENAI_|CODEX_|GSD_|XDG_|npm_(package|lifecycle)_|(FORCE|NO)_COLOR$)/.test(
      name,
    )
  ) {
    delete process.env[name];
  }
}
process.env.HOME = process.env.USERPROFILE = tempHome();
process.env.GIT_CONFIG_NOSYSTEM = "1";

fc.configureGlobal({ seed: 20261225, numRuns: 200 });

aroundEach((runTest, context) => currentTest.run(context, runTest));

// A worker goes on to the next file, which spares a start of Node and loading the source. That file must find nothing left.
afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, inherited);
  rmSync(sandbox, { recursive: true, force: true, maxRetries: 5 });
});
