import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { DONE } from "../cli/support";
import { type Project, projectAt, repo, tempDir } from "../support/project";
import { conversation, onWindows, PROMISE, runner, STATE } from "./support";

const succeeds = (...[program = "", ...args]: string[]) => spawnSync(program, args).status === 0;
const mountSmallDisk = (path: string) => succeeds("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", path);
/** Permissions do not hold root back until it gives up this capability. */
const UNPRIVILEGED = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];

interface Fault {
  name: string;
  isPossible: boolean;
  cause: RegExp;
  project?: () => Project;
  /** The command under which ralph meets the fault. */
  under: string[];
  /** Gives the way to mend it. */
  strike: (project: Project) => () => void;
}

function canMount() {
  const path = tempDir("disk");
  return mountSmallDisk(path) && succeeds("umount", path);
}

function onSmallDisk() {
  const path = tempDir("disk");
  mountSmallDisk(path);
  onTestFinished(() => void execFileSync("umount", ["-l", path]));
  cpSync(repo({ "README.md": "A project.\n" }).root, path, { recursive: true });
  return projectAt(path);
}

function fill(project: Project) {
  const filler = project.path(".git/filler");
  expect(() => writeFileSync(filler, Buffer.alloc(4 * 1024 * 1024))).toThrow("ENOSPC");
  return () => rmSync(filler);
}

const readOnly = (folder: string): Fault => ({
  name: `a read-only ${folder}`,
  isPossible: succeeds(...UNPRIVILEGED, "true"),
  cause: /Cannot write.*permission/is,
  under: UNPRIVILEGED,
  strike(project) {
    const chmod = (mode: string) => void spawnSync("chmod", ["-R", mode, project.path(folder)]);
    chmod("a-w");
    onTestFinished(() => chmod("u+w"));
    return () => chmod("u+w");
  },
});

const FULL_DISK: Fault = {
  name: "a full disk",
  isPossible: !onWindows && canMount(),
  cause: /Cannot write.*space/is,
  project: onSmallDisk,
  under: [],
  strike: fill,
};

const FAULTS: Fault[] = [
  FULL_DISK,
  {
    // Large enough for git's files and too small for the state, whose write is cut short.
    name: "a limit on file size",
    isPossible: true,
    cause: /Cannot write.*size/is,
    under: ["sh", "-c", 'ulimit -f 2; exec "$@"', "sh"],
    strike: () => () => {},
  },
  readOnly(".msw"),
  readOnly(".git"),
];

const temporaryFiles = (project: Project) =>
  readdirSync(project.path(".msw"), { recursive: true, encoding: "utf8" }).filter((name) => /\.(\d+|lock)$/.test(name));

describe.skipIf(onWindows).each(FAULTS)("$name", ({ isPossible, cause, project, under, strike }) => {
  it.runIf(isPossible)("at a stop lets Claude go, and the loop resumes once it is mended", async () => {
    const claude = conversation(project?.());
    await claude.start();
    await claude.stop();
    claude.project.write({ "work.txt": "work\n" });
    const mend = strike(claude.project);

    await claude.failedTool({ under });
    const { feedback, told } = await claude.stop("Working.", { under });

    expect(feedback).toBeNull();
    expect(told).toMatch(cause);
    expect(told).toContain("/ralph-resume");
    expect(claude.state()).toMatchObject({ active: true, iteration: 1 });
    expect(temporaryFiles(claude.project)).toEqual([]);
    mend();
    await claude.command("ralph-resume");
    expect((await claude.stop()).feedback).toContain("+work");
    expect(claude.project.git("fsck", "--no-dangling")).toBe("");
  });

  it.runIf(isPossible)("at the start is named, and leaves no loop running", async () => {
    const claude = conversation(project?.());
    await claude.start();
    await claude.stop(PROMISE);
    const mend = strike(claude.project);

    const { feedback, told } = await claude.command("ralph-loop", "Do more", { under });

    expect(feedback).toBeNull();
    expect(told).toMatch(cause);
    expect(claude.project.json(STATE).active).toBe(false);
    mend();
    expect((await claude.start()).feedback).toContain("Do the job");
  });

  it.runIf(isPossible)("keeps a run from resuming until it is mended", async () => {
    const s = runner(["echo work > work.txt", DONE], project?.());
    await s.ralph(...s.job("--max-iterations", "1"));
    const mend = strike(s.project);

    const { exitCode, stdout, stderr } = await s.under(under).ralph("resume", "--max-iterations", "5");

    expect(exitCode).toBe(1);
    expect(stdout + stderr).toMatch(cause);
    mend();
    expect((await s.ralph("resume", "--max-iterations", "5")).exitCode).toBe(0);
    expect(s.state().iteration).toBe(2);
  });
});

describe.skipIf(onWindows).each([FULL_DISK, readOnly(".msw"), readOnly(".git")])("$name", (fault) => {
  it.runIf(fault.isPossible)("in the middle of a run ends it with the cause, ready to resume", async () => {
    const s = runner(["echo one > work.txt", "echo two >> work.txt; hold", DONE], fault.project?.());
    const run = s.under(fault.under).start(...s.job());
    await s.holding(2);

    const mend = fault.strike(s.project);
    s.release(2);
    const { exitCode, stdout, stderr } = await run.ended;

    expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: "" });
    expect(stdout).toMatch(fault.cause);
    expect(stdout).toContain("ralph resume job");
    expect((await s.ralph("list")).stdout).not.toContain("running");
    mend();
    expect((await s.ralph("resume")).exitCode).toBe(0);
    expect(s.project.git("show", `refs/ralph/${s.state().id}/2:work.txt`)).toBe("one\ntwo");
  });
});
