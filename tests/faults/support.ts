import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../src/text/text";
import { cli, installed, jsonLines, scripted, userAt } from "../cli/support";
import { atTestEnd } from "../support/cleanup";
import { hookInProcess } from "../support/in-process";
import { checkout, folder, type Project, repo, tempHome, until } from "../support/project";
import { pathWithReviewer } from "../support/reviewer";

export const STATE = ".msw/ralph-state.json";
export const PROMISE = "<promise>DONE</promise>";
export const onWindows = process.platform === "win32";

export { cli, installed };

/** `scripted`, where `under` is a command that runs the CLI, such as one that sets a limit. */
export function runner(turns: string[], project?: Project) {
  const script = scripted(turns, project);
  const under = (wrapper: string[]) => userAt({ ...script, command: [...wrapper, ...cli()] });
  return { ...script, under };
}

export interface Conditions {
  /** Fields to put in the event. An undefined one is left out. */
  event?: object;
  /** Takes the place of the event. */
  input?: string;
  env?: Record<string, string>;
  under?: string[];
}

/** Plays Claude Code in one conversation: runs the plugin's hook commands with the events of a recorded one. */
export function conversation(project: Project = repo({ "README.md": "A project.\n" }), home = tempHome()) {
  const id = randomUUID();
  const transcript = join(home, `${id}.jsonl`);
  const env = { PATH: pathWithReviewer(), HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const recording = jsonLines(readFileSync(join(checkout, "tests/fixtures/hooks/two-turns.jsonl"), "utf8"));
  const hostEnv = {
    CLAUDE_PROJECT_DIR: project.root,
    CLAUDE_PLUGIN_ROOT: installed(),
    CLAUDE_PLUGIN_DATA: join(home, "plugin-data"),
    CLAUDE_CODE_SESSION_ID: id,
  };

  function eventOf(name: string, fields: object) {
    const recorded = recording.find((event) => event.hook_event_name === name);
    return { ...recorded, session_id: id, transcript_path: transcript, cwd: project.root, ...fields };
  }

  function begin(hook: string, name: string, fields: object, conditions: Conditions = {}) {
    const event = eventOf(name, { ...fields, ...conditions.event });
    const [program = "", ...args] = [...(conditions.under ?? []), "sh", `${installed()}/hooks/launch.sh`, hook];
    const options = { cwd: event.cwd, env: { ...env, ...hostEnv, ...conditions.env }, detached: !onWindows };
    const child = spawn(program, args, options);
    child.stdin.on("error", () => {}).end(conditions.input ?? JSON.stringify(event));
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    const closed = new Promise<number | null>((resolve) => child.once("close", resolve));
    atTestEnd(() => void child.kill());
    return { child, closed, answer: () => closed.then((exitCode) => answerOf({ ...output, exitCode })) };
  }

  /** An event under conditions is always for the real hook. */
  async function send(...[hook, name, fields, conditions]: Parameters<typeof begin>) {
    const place = { cwd: project.root, env: { ...env, ...hostEnv } };
    const run = conditions ? null : hookInProcess(hook, eventOf(name, fields), place);
    return run ? answerOf(await run) : begin(hook, name, fields, conditions).answer();
  }

  const stop = (message = "Working.", conditions?: Conditions): Parameters<typeof begin> => [
    "stop",
    "Stop",
    { last_assistant_message: message },
    conditions,
  ];
  const command = (name: string, args = "", conditions?: Conditions): Parameters<typeof begin> => [
    "command",
    "UserPromptExpansion",
    { command_name: `ralph:${name}`, command_args: args },
    conditions,
  ];
  return {
    id,
    project,
    home,
    transcript,
    beginStop: (...args: Parameters<typeof stop>) => begin(...stop(...args)),
    beginCommand: (...args: Parameters<typeof command>) => begin(...command(...args)),
    stop: (...args: Parameters<typeof stop>) => send(...stop(...args)),
    command: (...args: Parameters<typeof command>) => send(...command(...args)),
    start: (options = "") => send(...command("ralph-loop", `Do the job ${options}`)),
    /** The user types a message, between turns. */
    prompt: (prompt: string) => begin("session", "UserPromptSubmit", { prompt, prompt_id: randomUUID() }).answer(),
    /** Any other event of the conversation. */
    session: (event: object) => begin("session", "UserPromptSubmit", event).answer(),
    failedTool: (conditions?: Conditions) => begin("tool", "PostToolUseFailure", {}, conditions).answer(),
    log: (...lines: (object | string)[]) => {
      for (const line of lines)
        appendFileSync(transcript, typeof line === "string" ? line : `${JSON.stringify(line)}\n`);
    },
    state: () => project.json(STATE),
    terminal: userAt({ project, env }),
  };
}

/** A hook exits 0 and keeps off stderr whatever happens, so anything else fails the test. */
function answerOf({ stdout, stderr, exitCode }: { stdout: string; stderr: string; exitCode: number | null }) {
  if (exitCode !== 0 || stderr !== "") throw new Error(`The hook exited with ${exitCode}: ${stderr}`);
  const answer = JSON.parse(stdout || "{}");
  return {
    /** What sends Claude to work. Null lets it stop. */
    feedback: (answer.hookSpecificOutput?.additionalContext ?? null) as string | null,
    /** What the user reads. */
    told: (answer.stopReason ?? answer.systemMessage ?? "") as string,
  };
}

export const SILENCE = { feedback: null, told: "" };

/** A check that passes once it is released. Its first run, the baseline, passes at once unless `fromTheStart`. */
export function slowCheck({ fromTheStart = false } = {}) {
  const gate = folder({
    ...(fromTheStart && { baseline: "" }),
    "check.sh":
      'G=$(dirname "$0"); mkdir "$G/baseline" 2>/dev/null && exit 0\necho $$ > "$G/new"; mv "$G/new" "$G/pid"\nwhile [ -d "$G" ] && [ ! -e "$G/open" ]; do sleep 0.05; done',
  });
  return {
    command: `sh ${shellQuote(gate.path("check.sh"))}`,
    /** Gives its pid. */
    running: () => until(() => gate.has("pid") && Number(gate.read("pid")), "the check"),
    release: () => gate.write({ open: "" }),
  };
}

export const said = (text: string, usage?: object) => ({
  type: "assistant",
  message: { id: randomUUID(), content: [{ type: "text", text }], usage },
});

/** The labels of all checkpoints. */
export const checkpoints = (project: Project) =>
  project.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/ralph").split("\n").filter(Boolean);
