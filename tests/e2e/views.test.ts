import { describe, expect, onTestFinished, test } from "vitest";
import { shellQuote } from "../../src/text/text";
import { DONE, scripted } from "../cli/support";
import { projectAt, until } from "../support/project";
import { PROMISE, startRun, typeError } from "../views/support";
import { hasTmux, openClaude, openTerminal, scriptedModel } from "./support";

const FOOTER = "Press q to leave";

/** `ralph watch` between two lines of a shell script, which then tells whether the terminal's modes are as before. */
function watchInTerminal({ command, project, env }: ReturnType<typeof scripted>, rows = 24) {
  const watch = `sh -c 'echo $$ > "$HOME/watch-pid"; exec "$@"' sh ${command.map(shellQuote).join(" ")} watch`;
  const script = `echo before; modes=$(stty -g); ${watch}; code=$?; [ "$modes" = "$(stty -g)" ] && echo "clean $code"; read line`;
  const terminal = openTerminal({
    command: ["sh", "-c", script],
    cwd: project.root,
    env: { ...env, LANG: "C.UTF-8" },
    columns: 80,
    rows,
  });
  onTestFinished(terminal.close);
  return terminal;
}

describe.skipIf(!hasTmux())("in a real terminal", { retry: 1 }, () => {
  test("watch follows a detached run, and leaves its last status behind", async () => {
    const s = scripted(["hold; echo 1 > work.txt", `hold; ${DONE}`]);
    await s.run("--detach");
    onTestFinished(async () => void (await s.ralph("stop")));
    await s.holding(1);
    const terminal = watchInTerminal(s);
    await terminal.waitFor(/Now +\[1\/50\] \w+ Running…/);
    s.release(1);
    await terminal.waitFor("1 of 50 iterations");
    s.release(2);
    const screen = await terminal.waitFor("clean 0");
    expect(screen).toMatch(/^before\n✓ Done/);
    expect(screen).not.toMatch(/Running|Press q/);
  });

  test.each(["q", "C-c", "SIGTERM"])("after %s, watch leaves the screen as it found it", async (way) => {
    const run = await startRun();
    const s = scripted([DONE], run.project);
    const terminal = watchInTerminal(s, 6);
    expect(await terminal.waitFor(FOOTER)).toContain("● Running");
    if (way === "SIGTERM") process.kill(Number(projectAt(s.env.HOME).read("watch-pid")), way);
    else terminal.keys(way);
    expect(await terminal.waitFor("clean")).toBe("before\nclean 0");
    expect(run.found().state.active).toBe(true);
  });

  test("Claude Code shows the status line while a loop is active, and not after", async () => {
    const run = await startRun();
    await run.turn({ errors: [typeError("total")] });
    const command = `${scripted([DONE]).command.map(shellQuote).join(" ")} statusline`;
    const settings = JSON.stringify({ statusLine: { type: "command", command, refreshInterval: 2 } });
    const model = await scriptedModel([]);
    const claude = await openClaude({ project: run.project, model, pluginDir: null, args: ["--settings", settings] });
    onTestFinished(claude.close);
    await claude.waitFor(/ralph 1\/50 · 1 error · \w+ · \$0\.25/);
    await run.turn({ says: PROMISE });
    await until(() => !claude.screen({ history: false }).includes("ralph 1/50"), "the status line to go");
    expect(claude.screen({ history: false })).not.toMatch(/ralph \d/);
  });
});
