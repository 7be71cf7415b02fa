import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { findProgram } from "../../src/system/programs";
import { repo, tempDir } from "../support/project";
import { conversation, onWindows, PROMISE, SILENCE, STATE, said } from "./support";

function withoutGit() {
  const PATH = tempDir("bin");
  symlinkSync(process.execPath, join(PATH, "node"));
  symlinkSync(findProgram("sh") ?? "", join(PATH, "sh"));
  return { env: { PATH } };
}

it.skipIf(onWindows)("a start that failed for want of git is made up for by a resume", async () => {
  const claude = conversation();
  claude.project.write({ "mine.txt": "mine\n" });
  expect((await claude.command("ralph-loop", "Do it --commit", withoutGit())).told).toContain("git is not on PATH");

  await claude.command("ralph-resume");
  claude.project.write({ "work.txt": "work\n" });
  await claude.stop(PROMISE);

  expect(claude.project.git("status", "--short")).toBe("?? mine.txt");
  await claude.command("ralph-rollback", "0");
  expect([claude.project.has("mine.txt"), claude.project.has("work.txt")]).toEqual([true, false]);
});

describe("a Stop event", () => {
  it.for([undefined, "", null])("with the session id %j stops, and leaves the loop alone", async (session_id) => {
    const claude = conversation();
    await claude.start();
    const before = claude.project.read(STATE);

    const answer = await claude.stop(PROMISE, { event: { session_id }, env: { CLAUDE_CODE_SESSION_ID: "" } });

    expect(answer).toEqual(SILENCE);
    expect(claude.project.read(STATE)).toBe(before);
  });

  it.for(["", '{"session_id": "cut', "[]"])("that is only %j lets Claude stop, and says why", async (input) => {
    const claude = conversation();
    await claude.start();

    const { feedback, told } = await claude.stop("", { input });

    expect(feedback).toBeNull();
    expect(told).toMatch(/event from Claude Code cannot be read.*\/ralph-resume/s);
    expect((await claude.stop()).feedback).toContain("Do the job");
  });

  it("from a subdirectory finds the loop, and runs the checks at the root", async () => {
    const claude = conversation(repo({ "at-root.txt": "", "sub/a.txt": "" }));
    await claude.start('--check "cat at-root.txt"');

    await claude.stop(PROMISE, { event: { cwd: claude.project.path("sub") } });

    expect(claude.state().end.reason).toBe("complete");
    expect(claude.project.has("sub/.msw")).toBe(false);
  });

  it.skipIf(onWindows)("with git missing lets Claude stop, and the loop resumes once git is back", async () => {
    const claude = conversation();
    await claude.start();
    claude.project.write({ "work.txt": "work\n" });

    const { feedback, told } = await claude.stop("Working.", withoutGit());

    expect(feedback).toBeNull();
    expect(told).toMatch(/git is not on PATH.*\/ralph-resume/s);
    expect((await claude.command("ralph-status")).told).toMatch(/interrupted/i);
    await claude.command("ralph-resume");
    expect((await claude.stop()).feedback).toContain("+work");
  });
});

describe("a transcript", () => {
  type Claude = ReturnType<typeof conversation>;
  const replaceWithFolder = ({ transcript }: Claude) => {
    rmSync(transcript);
    mkdirSync(transcript);
  };

  it.for<[string, (claude: Claude) => void]>([
    ["lags a message behind", ({ log }) => log(said("Not done."))],
    ["ends in half a line", ({ log }) => log('{"type":"assistant","message":{"con')],
    ["has malformed lines", ({ log }) => log("{oops\n", "null\n", "\0\0\n", { type: "assistant", message: 7 })],
    ["was rewritten shorter", ({ transcript }) => writeFileSync(transcript, "")],
    ["is missing", ({ transcript }) => rmSync(transcript)],
    ["cannot be read", replaceWithFolder],
  ])("that %s hides no promise", async ([, spoil]) => {
    const claude = conversation();
    claude.log(said("An earlier talk."));
    await claude.start("--max-tokens 1000000");
    spoil(claude);

    expect((await claude.terminal.ralph("status")).exitCode).toBe(0);
    await claude.stop(`Finished.\n${PROMISE}`);

    expect(claude.state().end).toMatchObject({ reason: "complete" });
  });

  it("does not overrule the final message that the hook is given", async () => {
    const claude = conversation();
    await claude.start();
    claude.log(said(PROMISE));

    expect((await claude.stop("On second thought, there is more.")).feedback).toContain("Do the job");
  });

  it("stands in for a final message that the hook is not given, but never with one from before the loop", async () => {
    const claude = conversation();
    const withoutMessage = { event: { last_assistant_message: undefined } };
    claude.log(said(PROMISE));
    await claude.start();
    expect((await claude.stop("", withoutMessage)).feedback).toContain("Do the job");

    claude.log("{oops\n", said(PROMISE), "{oops\n");
    await claude.stop("", withoutMessage);

    expect(claude.state()).toMatchObject({ iteration: 2, end: { reason: "complete" } });
  });

  it("that is written late has its tokens counted with the next turn, once", async () => {
    const claude = conversation();
    await claude.start();
    const line = `${JSON.stringify(said("Working.", { input_tokens: 100, output_tokens: 7 }))}\n`;

    claude.log(line.slice(0, 40));
    await claude.stop();
    claude.log(line.slice(40));
    await claude.stop();
    await claude.stop();

    expect(claude.state().usage).toMatchObject({ inputTokens: 100, outputTokens: 7 });
  });
});
