import { delimiter } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { parseSlashArguments } from "../../src/options/slash-arguments";
import { optionsIn, settingsFromFlags } from "../../src/options/table";
import { PROMISE, playLoop } from "../support/engine";
import { NOTEBOOK_URL, nlm, type Scripted, standInClient } from "../support/notebook-clients";
import { isRunning, until } from "../support/project";
import { ADVICE, README, widget } from "./support";

afterEach(() => vi.unstubAllEnvs());

const typed = (options: string) =>
  settingsFromFlags(parseSlashArguments(`work ${options}`, optionsIn("loop")).flags, process.cwd());

/** First on the PATH, so that a client of the developer's own is never asked. */
function install(reply: Scripted) {
  const client = standInClient("nlm", [reply]);
  vi.stubEnv("PATH", `${client.bin}${delimiter}${process.env.PATH}`);
  return client;
}

/** A loop that leaves the error as it is for some turns, and then mends it. */
async function stuckFor(turns: number, settings: object) {
  const project = widget({ "README.md": README, "hand book/parts.md": README });
  const run = await playLoop(project, { checks: ["sh check.sh"], ...settings });
  const [feedback, shown] = [[], [...run.notices]];
  for (let turn = 1; turn <= turns; turn++) {
    shown.push(...(await run.turn({ "notes.txt": `Idea ${turn}\n` })).notices);
    feedback.push(await run.feedback());
  }
  const { state } = await run.turn({ flange: "" }, PROMISE);
  expect(state.end?.reason).toBe("complete");
  return { feedback, state, atStart: run.notices.join("\n"), shown: shown.join("\n") };
}

describe("a notebook that fails leaves the loop to finish, with the docs in its place", () => {
  async function finish(settings = {}) {
    const { feedback, state, ...told } = await stuckFor(3, { notebookUrl: NOTEBOOK_URL, ...settings });
    expect(state.queriedErrors).toEqual([]);
    expect(feedback.map((each) => each.includes("> A widget with no flange"))).toEqual([false, true, true]);
    return told;
  }

  test("when it is out of quota", async () => {
    const client = install(nlm.error("You have reached your usage limit (code 8)"));
    expect((await finish()).shown.match(/quota is spent/g)).toHaveLength(1);
    expect(client.questions()).toHaveLength(1);
  });

  test("when its client hangs", async () => {
    const client = install({ hang: true });
    expect((await finish(typed("--guidance-timeout 3s"))).shown.match(/did not answer within 3s/g)).toHaveLength(1);
    expect(client.calls()).toHaveLength(1);
    await until(() => !client.calls()[0]?.pids.some(isRunning), "the client's processes to end");
  });

  test("when its server is missing", async () => {
    const notebookMcp = { command: "no-such-server", args: [], env: {} };
    expect((await finish({ notebookMcp })).atStart).toContain("no-such-server was not found. Install it");
  });
});

test.each([
  ["", "Source: README.md > Flanges"],
  ["--no-guidance", undefined],
])("with the options %j the docs give %j, and no client is run", async (options, source) => {
  const client = install(nlm.answer(ADVICE));
  const { feedback } = await stuckFor(2, typed(options));
  expect(feedback.map((each) => /^Source: .*/m.exec(each)?.[0])).toEqual([undefined, source]);
  expect(client.calls()).toEqual([]);
});
