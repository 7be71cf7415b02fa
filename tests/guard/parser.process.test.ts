// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code.
import { expect, test } from "vitest";
import { conversationOn } from "../drivers/conversation";
import { PROMISE, stageFor } from "../drivers/stage";
import { repo } from "../support/project";

const text = 'const glob = `${dir ? `${dir}/*` : ""}`;\ntest("adds", () => { expect(add(1, 2)).toBe(3); });\n';
const skips = { shell: "sed 's/^test(/test.skip(/' a.test.ts > new && mv new a.test.ts", say: PROMISE };
const reportIn = (screen: string) => /Report: (.*)/.exec(screen)?.[1] ?? "";

test("the Stop hook's cached script loads the parser", async () => {
  const project = repo({ "a.test.ts": text });
  const conversation = conversationOn(stageFor(project, [skips]));
  await conversation.run("ralph-loop", '"Work" --check true --max-iterations 1');
  expect(project.read(reportIn(conversation.screen()))).toContain("is now skipped");
});

test("the CLI loads the parser", async () => {
  const stage = stageFor(repo({ "a.test.ts": text }), [skips]);
  const { stdout } = await stage.ralph("run", "Work", "--check", "true", "--max-iterations", "1");
  expect(stage.project.read(reportIn(stdout))).toContain("is now skipped");
});
