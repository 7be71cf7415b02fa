import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { hookInProcess } from "../support/in-process";
import { folder } from "../support/project";
import { ralphDir, type Stage } from "./stage";

/** Plays Claude Code's part around the plugin, with events in the shapes of tests/fixtures/hooks. */
export function conversationOn(stage: Stage) {
  const data = folder({ "transcript.jsonl": "" });
  const sessionId = randomUUID();
  const shown: string[] = [];
  let promptId = randomUUID();

  async function send(hook: string, name: string, fields: object) {
    const { root } = stage.project;
    const transcript_path = data.path("transcript.jsonl");
    const event = { session_id: sessionId, prompt_id: promptId, transcript_path, cwd: root, hook_event_name: name };
    const moreEnv = { CLAUDE_PROJECT_DIR: root, CLAUDE_PLUGIN_DATA: data.root, CLAUDE_CODE_SESSION_ID: sessionId };
    const input = JSON.stringify({ ...event, ...fields });
    const place = { cwd: root, env: { ...stage.env, ...moreEnv } };
    const here = stage.inProcess ? hookInProcess(hook, { ...event, ...fields }, place) : null;
    const { stdout, stderr, exitCode } = await (here ??
      stage.start("sh", [join(ralphDir, "hooks/launch.sh"), hook], { input, moreEnv }).ended);
    if (exitCode !== 0) throw new Error(`The ${hook} hook exited with ${exitCode}: ${stderr}`);
    const answer = JSON.parse(stdout || "{}");
    const text = [answer.stopReason, answer.systemMessage].filter(Boolean).join("\n");
    shown.push(text);
    return { text, goesOn: answer.continue !== false && Boolean(answer.hookSpecificOutput?.additionalContext) };
  }

  /** Gives turns for as long as the Stop hook sends Claude back. */
  async function work() {
    for (;;) {
      const { finalMessage, fault } = await stage.playTurn();
      if (fault === "crash") return;
      if (fault === "rate_limit") {
        await send("session", "StopFailure", { error: "rate_limit", last_assistant_message: "API Error: 429" });
        return;
      }
      if (!(await send("stop", "Stop", { last_assistant_message: finalMessage, background_tasks: [] })).goesOn) return;
    }
  }

  function command(name: string, args = "") {
    promptId = randomUUID();
    const fields = { command_name: `ralph:${name}`, command_args: args, prompt: `/ralph:${name} ${args}` };
    return send("command", "UserPromptExpansion", fields);
  }

  return {
    /** Types a slash command, and gives no turn. */
    command,
    /** Types a slash command, and gives the turns that follow from it. */
    async run(name: string, args = "") {
      if ((await command(name, args)).goesOn) await work();
    },
    quit: () => send("session", "SessionEnd", { reason: "prompt_input_exit" }),
    reopen: () => send("session", "SessionStart", { source: "resume" }),
    type(prompt: string) {
      promptId = randomUUID();
      return send("session", "UserPromptSubmit", { prompt });
    },
    screen: () => shown.join("\n"),
  };
}
