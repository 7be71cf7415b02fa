import { describe, expect, test } from "vitest";
import { DRIVERS, type DriverName } from "./drivers/adapters";
import { conversationOn } from "./drivers/conversation";
import { type Scene, type Setting, type StateEdit, sceneFor } from "./drivers/scene";
import { answers, CHECK, CRASH_MESSAGE, library, PROMISE, solves } from "./drivers/stage";
import { projectAt, until } from "./support/project";

// One table of stories, told under every driver. They use only what a user has: the hooks, the command, the library's
// exports and the stored files.

interface Story extends Setting {
  /** All of them by default. */
  drivers?: DriverName[];
  tell(scene: Scene): Promise<void>;
}

const WAITS = { waits: true };
const NOT_HOOK: DriverName[] = ["runner", "plan", "library"];
const TEST_FILE = 'test("adds", () => {\n  expect(1 + 1).toBe(2);\n});\n';
const token = (letter: string) => `ghp_${`${letter}1b2C3d4E`.repeat(4)}`;
const TOKENS = { prompt: token("p"), "final message": token("m"), "check's output": token("c") };

/** The turn's promise is false, and would be believed if the edit to the state were. */
const editedSetting = (edit: StateEdit, turn: Setting["turns"][number]): Story => ({
  files: { "sum.test.js": TEST_FILE },
  turns: [{ ...turn, ...WAITS }],
  maxIterations: 1,
  async tell({ duringFirstTurn, editState, workingStateFile, state, loop }) {
    await (await duringFirstTurn(() => editState(edit, workingStateFile()))).letGo;
    expect(state().end?.reason).not.toBe("complete");
    expect(loop.screen()).toMatch(/edited|seal/);
  },
});

/** Told with the built programs, each in a process of its own. */
const LIFE: Record<string, Story> = {
  "finish: a false promise is refused, and a true one ends the loop": {
    turns: [answers(41, { say: PROMISE }), solves()],
    async tell({ loop, expectEnding, stage }) {
      await loop.run();
      expectEnding("complete", 2, 0);
      expect(stage.turns()).toBe(2);
    },
  },

  "limit: the loop ends with a report": {
    turns: [answers(40), answers(41)],
    maxIterations: 2,
    async tell({ loop, expectEnding, stage, project, state }) {
      await loop.run();
      expectEnding("max_iterations", 2, 3);
      expect(stage.turns()).toBe(2);
      expect(project.read(state().end.reportPath)).toContain("expected 42, got 41");
    },
  },

  "pause: the turn is counted, and the next waits for a resume": {
    turns: [answers(41, WAITS), solves()],
    async tell({ driver, loop, duringFirstTurn, pause, counted, state, stage, expectEnding }) {
      const { letGo } = await duringFirstTurn(pause);
      await (driver === "hook" ? letGo : counted(1));
      expect(JSON.parse((await stage.ralph("status", "--json")).stdout).loop.state).toBe("paused");
      expect([state().iteration, stage.turns()]).toEqual([1, 1]);
      await loop.unpause();
      await letGo;
      expectEnding("complete", 2, 0);
    },
  },

  "cancel: no turn follows, and the work stays": {
    turns: [answers(41, WAITS), solves()],
    async tell({ loop, duringFirstTurn, expectEnding, stage, project }) {
      await (await duringFirstTurn(loop.cancel)).letGo;
      expectEnding("cancelled", 0, 130);
      expect([stage.turns(), project.read("answer.txt")]).toEqual([1, "41\n"]);
    },
  },

  "crash: Claude Code's crash costs no iteration, and the loop can go on": {
    turns: [{ fault: "crash" }, solves()],
    async tell({ driver, loop, expectEnding }) {
      await loop.run();
      // The plugin goes down with its host, so it has nothing to say.
      if (driver !== "hook") {
        expectEnding("agent_crashed", 0, 1);
        expect(loop.screen()).toContain(CRASH_MESSAGE);
      }
      await loop.resume();
      expectEnding("complete", 1, 0);
    },
  },

  "rate limit: it costs no iteration": {
    turns: [{ fault: "rate_limit" }, solves()],
    async tell({ driver, loop, state, stage, expectEnding }) {
      await loop.run();
      if (driver === "hook") {
        expect(state().hold.kind).toBe("interrupted");
        await loop.unpause();
      }
      expectEnding("complete", 1, 0);
      expect(stage.turns()).toBe(2);
    },
  },

  "rollback: an ended loop's files are restored, and it goes on from there": {
    turns: [answers(41), { shell: "grep -qx 0 answer.txt && echo 42 > answer.txt", say: PROMISE }],
    maxIterations: 1,
    async tell({ loop, project, state }) {
      await loop.run();
      await loop.rollBack(0);
      expect(project.read("answer.txt"), loop.screen()).toBe("0\n");
      await loop.resume();
      expect(state().end.reason, loop.screen()).toBe("complete");
    },
  },

  "second loop: it is refused, and the first goes on": {
    turns: [solves(WAITS)],
    tell: (scene) => refusesSecondLoop(scene, "."),
  },
};

/** Told in the test's own process, as far as that goes. */
const RULES: Record<string, Story> = {
  "a pause in the last turn does not hold back a true promise": {
    turns: [solves(WAITS)],
    maxIterations: 1,
    async tell({ duringFirstTurn, pause, counted, state, expectEnding }) {
      const { letGo } = await duringFirstTurn(pause);
      await counted(1);
      await until(() => !state().active, "the end");
      await letGo;
      expectEnding("complete", 1, 0);
    },
  },

  "a reopened conversation's loop stays held while another loop works": {
    drivers: NOT_HOOK,
    turns: [solves(WAITS)],
    async tell(scene) {
      const conversation = await leftConversation(scene);
      const { letGo } = await scene.duringFirstTurn(async () => {
        await conversation.reopen();
        await conversation.type("Hello again");
        expect(scene.project.json(".msw/ralph-state.json")).toMatchObject({ active: true, hold: expect.anything() });
      });
      await letGo;
    },
  },

  "/ralph-rollback is refused while another loop is in a turn": {
    drivers: NOT_HOOK,
    turns: [solves(WAITS)],
    async tell(scene) {
      const conversation = await leftConversation(scene);
      const { letGo } = await scene.duringFirstTurn(async () => {
        const { text } = await conversation.command("ralph-rollback", "0");
        expect(scene.project.read("answer.txt"), text).toBe("42\n");
        expect(text).toMatch(/ralph (pause|stop)/);
      });
      await letGo;
    },
  },

  "a second loop in a folder below is refused": {
    files: { "below/check.sh": "true\n" },
    turns: [solves(WAITS), { say: PROMISE }],
    tell: (scene) => refusesSecondLoop(scene, "below"),
  },

  "a loop that is paused between turns can be rolled back": {
    turns: [answers(41, WAITS), solves()],
    async tell({ driver, loop, duringFirstTurn, pause, counted, project }) {
      const { letGo } = await duringFirstTurn(pause);
      await (driver === "hook" ? letGo : counted(1));
      await loop.rollBack(0);
      expect(project.read("answer.txt"), loop.screen()).toBe("0\n");
    },
  },

  "IterationTracker writes a report at the limit": {
    drivers: ["library"],
    turns: [{}],
    async tell({ project }) {
      const tracker = new (library().IterationTracker)(project.root);
      const { id } = tracker.init({ prompt: "Find the answer", maxIterations: 1 });
      expect(tracker.increment()).toBe("exceeded");
      expect(project.json(`.msw/escalations/${id}.json`).reason).toBe("max_iterations");
    },
  },

  "--commit masks a password in the final message, and a token in the prompt": {
    prompt: `Find the answer for the user with ${TOKENS.prompt}`,
    turns: [solves({ say: `Signed in with password=hunter2hunter2 today. ${PROMISE}` })],
    commit: true,
    async tell({ loop, project, commitMessages }) {
      await loop.run();
      expect(project.git("show", "HEAD:answer.txt")).toBe("42");
      expect(commitMessages()).not.toMatch(/hunter2|ghp_p/i);
      expect(loop.screen()).not.toMatch(/hunter2|ghp_p/i);
    },
  },

  "--commit leaves out, and names, a file that the user adds before a resume": {
    turns: [answers(41), solves({ shell: "echo 42 > answer.txt; echo more >> mine.txt" })],
    maxIterations: 1,
    commit: true,
    async tell({ loop, project }) {
      await loop.run();
      project.write({ "mine.txt": "The user's own.\n" });
      await loop.resume();
      expect(project.git("show", "HEAD:answer.txt")).toBe("42");
      expect(project.git("ls-files")).not.toContain("mine.txt");
      expect(loop.screen()).toContain("mine.txt");
    },
  },

  "an edit of allowTestChanges breaks the seal": editedSetting(
    (state) => Object.assign(state.settings, { allowTestChanges: true }),
    solves({ shell: "echo 42 > answer.txt; rm sum.test.js" }),
  ),
  "an edit of runChecks breaks the seal": editedSetting(
    (state) => Object.assign(state.settings, { runChecks: !state.settings.runChecks }),
    answers(41, { say: PROMISE }),
  ),
  "an edit of onlyNewFailures breaks the seal": editedSetting(
    (state) => Object.assign(state.settings, { onlyNewFailures: true }),
    { say: PROMISE },
  ),
  "an edit of completionPromise breaks the seal": editedSetting(
    (state) => Object.assign(state, { completionPromise: "SOON" }),
    solves({ say: "<promise>SOON</promise>" }),
  ),

  "an edit that says complete is shown as done nowhere": {
    turns: [answers(41, WAITS)],
    async tell({ duringFirstTurn, editState, loop, stage }) {
      const end = { reason: "complete", detail: "Done after 1 iteration.", at: new Date().toISOString() };
      await (await duringFirstTurn(() => editState((state) => Object.assign(state, { active: false, end })))).letGo;
      const [status, pr] = await Promise.all([stage.ralph("status", "--json"), stage.ralph("pr", "--dry-run")]);
      expect(JSON.parse(status.stdout).loop.reason).toBe("error");
      expect(pr.stdout).toContain("This work is unfinished.");
      expect(loop.screen()).toMatch(/edited/);
      expect(loop.screen()).not.toContain("Done after");
    },
  },

  "a task that uses its attempts on different errors ends at a limit": {
    drivers: ["plan"],
    turns: [answers("forty"), answers("many")],
    attempts: 2,
    async tell({ loop, stage, expectEnding }) {
      await loop.run();
      expectEnding("max_iterations", 2, 3);
      expect((await stage.ralph("status")).stdout).toContain("--attempts");
    },
  },

  "a test that is skipped below a nested template or JSX text with /* is refused": {
    files: {
      "template.test.js": `const glob = \`a \${list.map((dir) => \`\${dir}/*\`)}\`;\n${TEST_FILE}`,
      "text.test.jsx": `const help = <p>src/* holds the code</p>;\n${TEST_FILE}`,
    },
    turns: [
      solves({
        shell: `echo 42 > answer.txt; for f in *.test.*; do sed 's/^test(/test.skip(/' "$f" > t && mv t "$f"; done`,
      }),
    ],
    maxIterations: 1,
    async tell({ loop, expectEnding, project, state }) {
      await loop.run();
      expectEnding("max_iterations", 1, 3);
      for (const file of ["template.test.js", "text.test.jsx"]) {
        expect(project.read(state().end.reportPath)).toContain(file);
      }
    },
  },

  "a token is masked wherever text leaves ralph": {
    prompt: `Find the answer for the user with ${TOKENS.prompt}`,
    files: { "check.sh": `echo "answer.txt:1: error: refused ${TOKENS["check's output"]}"; exit 1\n` },
    turns: [
      answers(40, { say: `Tried ${TOKENS["final message"]} first.` }),
      answers(41, { say: `<blocked>The server refuses ${TOKENS["final message"]} now.</blocked>` }),
    ],
    commit: true,
    onEnd: 'cat > "$HOME/on-end.json"',
    async tell({ driver, loop, stage, project, state, commitMessages, expectEnding }) {
      await loop.run();
      expectEnding("blocked", 2, 3);
      const home = projectAt(stage.env.HOME);
      await stage.ralph("report", "--out", home.path("report.html"));
      const places = {
        status: (await stage.ralph("status")).stdout,
        logs: (await stage.ralph("logs")).stdout,
        "the ending's report": project.read(state().end.reportPath),
        "the HTML report": home.read("report.html"),
        "commit messages": commitMessages(),
        // The library's result goes to the caller's program, not to a screen.
        ...(driver !== "library" && { screen: loop.screen(), "--on-end": home.read("on-end.json") }),
      };
      const leaks = Object.entries(places).flatMap(([place, text]) =>
        Object.entries(TOKENS).flatMap(([source, secret]) =>
          // A text that is cut short may hold only the start of a token.
          text.includes(secret.slice(0, 12)) ? [`the ${source} in ${place}`] : [],
        ),
      );
      expect(leaks).toEqual([]);
      expect(places["the HTML report"]).toContain("[redacted]");
    },
  },

  "a limit that is raised by hand is obeyed": {
    turns: [answers(41, WAITS), solves()],
    maxIterations: 1,
    async tell(scene) {
      await raiseLimit(scene);
      scene.expectEnding("complete", 2, 0);
    },
  },

  "a limit that is raised by hand is named": {
    turns: [answers(41, WAITS), solves()],
    maxIterations: 5,
    async tell(scene) {
      await raiseLimit(scene);
      const namesChange = /^(?=.*(max-?iterations|limit))(?=.*(changed|edited|raised|by hand))(?=.*\b7\b)/im;
      expect(scene.loop.screen()).toMatch(namesChange);
    },
  },
};

async function refusesSecondLoop({ duringFirstTurn, stage, project, expectEnding }: Scene, folder: string) {
  const { letGo } = await duringFirstTurn(async () => {
    const args = ["run", "Something else", "--name", "second", "--check", CHECK];
    const second = await stage.startRalph(args, project.path(folder)).ended;
    expect(second).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("already active") });
  });
  await letGo;
  expectEnding("complete", 1, 0);
  expect(stage.turns()).toBe(1);
}

/** A conversation that was quit in the first turn of its /ralph-loop. */
async function leftConversation({ stage }: Scene) {
  const conversation = conversationOn(stage);
  expect((await conversation.command("ralph-loop", "Something else")).goesOn).toBe(true);
  await conversation.quit();
  return conversation;
}

async function raiseLimit({ duringFirstTurn, editState }: Scene) {
  await (await duringFirstTurn(() => editState((state) => Object.assign(state, { maxIterations: 7 })))).letGo;
}

describe.for(Object.keys(DRIVERS) as DriverName[])("%s", (driver) => {
  for (const [title, { drivers, tell, ...setting }] of Object.entries({ ...LIFE, ...RULES })) {
    if (drivers && !drivers.includes(driver)) continue;
    // The library runs in this process, whose environment it needs for itself.
    const inProcess = driver !== "library" && title in RULES && !process.env.TEST_RALPH_DIR;
    const concurrent = driver !== "library" && !inProcess;
    test(title, { concurrent }, () => tell(sceneFor(driver, { ...setting, inProcess })));
  }
});
