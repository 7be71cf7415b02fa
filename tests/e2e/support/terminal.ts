import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { killTree } from "../../../src/system/process-tree";
import { findProgram } from "../../../src/system/programs";
import { shellQuote } from "../../../src/text/text";
import { until } from "../../support/project";
import type { Env } from "./environment";

export type Terminal = ReturnType<typeof openTerminal>;

export interface TerminalOptions {
  /** The program and its arguments. */
  command: string[];
  cwd: string;
  env: Env;
  columns?: number;
  rows?: number;
}

const OPTIONS = { "remain-on-exit": "on", "remain-on-exit-format": "", "history-limit": "10000" };

export const hasTmux = () => findProgram("tmux") !== null;

/** Runs a program in a real terminal: a tmux server of its own, which keeps the screen after the program has ended. */
export function openTerminal({ command, cwd, env, columns = 140, rows = 50 }: TerminalOptions) {
  const program = findProgram("tmux");
  if (!program) throw new Error("This needs tmux. Install it with your package manager.");
  // Not under the test's own folder: a socket's path must stay below about 100 bytes.
  const folder = mkdtempSync(join(tmpdir(), "ralph-tmux-"));
  const server = ["-u", "-f", "/dev/null", "-S", join(folder, "socket")];
  const tmux = (args: string[], input = "") =>
    execFileSync(program, [...server, ...args], { cwd, env, input, encoding: "utf8" });
  const pane = (field: string) => tmux(["display-message", "-p", `#{${field}}`]).trim();

  const options = Object.entries(OPTIONS).flatMap(([name, value]) => ["set", "-gq", name, value, ";"]);
  const session = ["new-session", "-d", "-x", String(columns), "-y", String(rows)];
  tmux([...options, ...session, `exec ${command.map(shellQuote).join(" ")}`]);
  const pid = Number(pane("pane_pid"));

  /** With what has scrolled off, unless `history` is false. `colour` keeps the escape sequences. */
  const screen = ({ colour = false, history = true } = {}) =>
    tmux(["capture-pane", "-p", "-J", ...(colour ? ["-e"] : []), ...(history ? ["-S", "-"] : [])]).trimEnd();

  async function waitUntil(probe: () => boolean, what: string) {
    await until(probe, what).catch((error) => {
      throw new Error(`${error.message}. The screen:\n${screen()}`);
    });
  }

  function stopServer() {
    spawnSync(program as string, [...server, "kill-server"], { env });
    rmSync(folder, { recursive: true, force: true });
  }
  process.once("exit", stopServer);

  return {
    pid,
    screen,
    /** Through a buffer, since tmux reads some arguments as its own syntax. */
    type(text: string) {
      tmux(["load-buffer", "-", ";", "paste-buffer", "-d", "-r"], text);
    },
    /** By tmux's names: `Enter`, `Escape`, `C-c`, `Down`. */
    keys(...names: string[]) {
      tmux(["send-keys", ...names]);
    },
    /** Gives the screen once it shows this. */
    async waitFor(wanted: string | RegExp) {
      const isShown = () => (typeof wanted === "string" ? screen().includes(wanted) : wanted.test(screen()));
      await waitUntil(isShown, String(wanted));
      return screen();
    },
    /** Whether the program has rung the terminal's bell. */
    hasRung: () => pane("window_bell_flag") === "1",
    /** Waits for the program to end. Null when a signal ended it. */
    async exitCode() {
      await waitUntil(() => {
        // tmux sometimes misses the signal that its child has ended, and then never collects the exit code.
        if (pane("pane_dead") === "1") process.kill(Number(pane("pid")), "SIGCHLD");
        return pane("pane_dead_status") + pane("pane_dead_signal") !== "";
      }, "the program to end");
      const status = pane("pane_dead_status");
      return status === "" ? null : Number(status);
    },
    /** As when the window is closed: the program gets SIGHUP, and what it detached lives on. */
    hangUp: stopServer,
    /** Ends the program and all that it started. */
    async close() {
      const state = spawnSync(program, [...server, "display-message", "-p", "#{pane_dead}"], { env, encoding: "utf8" });
      if (state.stdout.trim() === "0") await killTree(pid);
      process.off("exit", stopServer);
      stopServer();
    },
  };
}
