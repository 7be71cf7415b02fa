import { expect, test } from "vitest";
import { userAt } from "../../cli/support";
import { agentEnv, installedPackage } from "../support";
import { brokenSum, DONE, FIXED_SUM, loop, SUM_CHECK, stateOf } from "./helpers";

test("/ralph-resume sends a loop that is done back with comments, and the installed command shows all of its work", async () => {
  const project = brokenSum();
  const script = [
    { shell: `printf '%s' '${FIXED_SUM}' > sum.js` },
    DONE,
    { write: { "NOTES.md": "It adds.\n" } },
    DONE,
  ];
  const run = await loop(project, `/ralph-loop make the tests pass ${SUM_CHECK}`, script, { review: true });
  project.write({ "mine.txt": "mine\n" });

  await run.resume("/ralph-resume Write down what it does");

  expect(run.model.requests[2].newText).toMatch(/## Review comments[\s\S]*Write down what it does/);
  expect(run.model.reviews.at(-1)?.text).toContain("Write down what it does");
  expect(stateOf(project)).toMatchObject({ iteration: 2, end: { reason: "complete" } });
  const user = userAt({ project, env: agentEnv({ model: run.model }), command: [(await installedPackage()).bin] });
  expect((await user.ralph("diff")).stdout.match(/^\+\+\+ .*/gm)).toEqual(["+++ b/NOTES.md", "+++ b/sum.js"]);
});
