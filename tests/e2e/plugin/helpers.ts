import { type Project, repo } from "../../support/project";
import { type Model, openClaude, runClaude, type Script, scriptedModel } from "../support";

export const DONE = "All done.\n<promise>DONE</promise>";

export const stateOf = (project: Project) => project.json(".msw/ralph-state.json");

/** Types one prompt into a headless Claude Code that has the plugin, with a model that follows `script` and no review. */
export async function loop(project: Project, prompt: string, script: Script, options = {}) {
  const model = await scriptedModel(script);
  const run = await runClaude({ project, model, prompt, review: false, ...options });
  return { ...run, model, feedback: feedbackSeenBy(model) };
}

/** What each blocked stop gave the model, in order. A first request may replay those of an earlier process. */
export function feedbackSeenBy(model: Model) {
  const marker = "Stop hook additional context: ";
  return model.requests.slice(1).flatMap(({ newText }) => {
    const start = newText.indexOf(marker);
    const end = newText.lastIndexOf("</blocked> instead.");
    return start === -1 ? [] : [newText.slice(start + marker.length, end + "</blocked> instead.".length)];
  });
}

/** Runs `story` against Claude Code's terminal UI, and closes it afterwards. */
export async function inTerminal(
  { project, script, args = [] }: { project: Project; script: Script; args?: string[] },
  story: (ui: Awaited<ReturnType<typeof openClaude>>, model: Model) => Promise<void>,
) {
  const model = await scriptedModel(script);
  const ui = await openClaude({ project, model, args, columns: 200 });
  try {
    await story(ui, model);
  } finally {
    await ui.close();
  }
}

export const SUM_TEST = `const test = require("node:test");
const assert = require("node:assert");
const { sum } = require("./sum");

test("adds two numbers", () => {
  assert.strictEqual(sum(2, 3), 5);
});

test("adds zero", () => {
  assert.strictEqual(sum(2, 0), 2);
});
`;

export const FIXED_SUM = "exports.sum = (a, b) => a + b;\n";

/** A project whose `npm test` fails until sum.js is FIXED_SUM. */
export function brokenSum(files = {}) {
  return repo({
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    "sum.js": "exports.sum = (a, b) => a - b;\n",
    "sum.test.js": SUM_TEST,
    ...files,
  });
}

/** What `npm test` runs there, for a test that need not wait for npm. */
export const SUM_CHECK = '--check "node --test"';

/** A reply that replaces a file. Claude Code's Write tool refuses a file that has not been read. */
export function overwrite(file: string, content: string) {
  return { shell: `cat > '${file}' <<'END_OF_FILE'\n${content.trimEnd()}\nEND_OF_FILE` };
}

/** Project settings with a Stop hook that sends Claude back once. */
export function journalHook() {
  const command = `[ -e journal.md ] || echo '{"decision":"block","reason":"Update the journal"}'`;
  return { ".claude/settings.json": JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } }) };
}
