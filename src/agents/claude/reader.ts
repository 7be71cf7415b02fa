import type { Usage } from "../../types/usage";
import { Activity } from "../activity";
import type { AgentOutcome } from "../agent";
import { diagnose } from "../diagnose";
import { asAmount, asObject, asObjects, asText, contentText, type Json, jsonLine, parseRecord } from "../json";
import { asPlainPrompt, Notes } from "../messages";
import { type Exit, endedEarly, type Link, type Reader } from "../reader";
import { refusedParts, rulesForDenial } from "./permissions";
import { UsageMeter } from "./usage";

export const NAME = "Claude Code";
const SIGN_IN = "Run `claude` and type /login, or set a valid ANTHROPIC_API_KEY.";
const EXIT_CODE_LINE = /^Exit code \d+\n?/;
const MOST_DENIALS = 50;

const userMessage = (content: string): string => jsonLine({ type: "user", message: { role: "user", content } });

/** Reads `claude --print` with stream-json both ways. A late note or a subagent adds a round with its own result. */
export class ClaudeReader implements Reader {
  readonly interruption = jsonLine({ type: "control_request", request_id: "stop", request: { subtype: "interrupt" } });
  private readonly activity: Activity;
  private readonly notes: Notes;
  private readonly meter = new UsageMeter();
  /** Null while a round is under way. */
  private result: Json | null = null;
  private hasSubagents = false;
  private errorCode = "";
  private resetAt: number | null = null;
  private readonly refusals = new Map<unknown, string[]>();
  private readonly denied = new Set<string>();

  constructor(private readonly link: Link) {
    this.activity = new Activity(link);
    this.notes = new Notes(link);
  }

  begin(prompt: string): void {
    this.link.send(userMessage(asPlainPrompt(prompt)));
  }

  steer(text: string): boolean {
    return this.notes.send(text, userMessage);
  }

  read(line: string): void {
    const record = parseRecord(line);
    if (line === "" || record.type === "stream_event") return;
    this.link.emit({ type: "record", record });
    if (record.type === "system") this.onSystem(record);
    else if (record.type === "assistant") this.onAssistant(record);
    else if (record.type === "user") this.onUser(record);
    else if (record.type === "rate_limit_event") this.onRateLimit(asObject(record.rate_limit_info));
    else if (record.type === "result") this.onResult(record);

    if (this.result !== null && !this.hasSubagents) this.link.rest();
    else this.link.wake();
  }

  usage(): Usage | null {
    return this.meter.total;
  }

  conclude(exit: Exit): AgentOutcome {
    const { result, resetAt } = this;
    if (result === null) return endedEarly(NAME, exit);
    // A limit that the user gave to Claude Code, such as --max-turns, ends the turn and is no fault.
    if (result.is_error !== true || asText(result.subtype).startsWith("error_max_")) {
      return this.activity.finished(asText(result.result), [...this.denied].slice(0, MOST_DENIALS));
    }
    const message = [result.result, result.errors].flat().map(asText).join(" ").trim();
    const codes = `${this.errorCode} ${asText(result.terminal_reason)}`;
    return diagnose(
      { name: NAME, signIn: SIGN_IN, message, status: asAmount(result.api_error_status), codes, resetAt },
      exit,
    );
  }

  private onSystem(record: Json): void {
    if (record.subtype === "init") this.result = null;
    else if (record.subtype === "api_retry") {
      this.activity.retrying(asText(record.error).replaceAll("_", " "), asAmount(record.retry_delay_ms));
    } else if (record.subtype === "background_tasks_changed") {
      // A subagent ends and wakes Claude. A shell command may be a server that never does.
      this.hasSubagents = asObjects(record.tasks).some((task) => /agent|workflow/.test(asText(task.task_type)));
    }
  }

  private onAssistant(record: Json): void {
    const isSubagent = typeof record.parent_tool_use_id === "string";
    const message = asObject(record.message);
    if (!isSubagent) {
      this.result = null;
      this.errorCode = asText(record.error);
    }
    if (record.error) return; // Claude Code's own words, in the shape of a reply.
    this.meter.message(message);
    if (!isSubagent) {
      this.notes.modelAnswered();
      this.activity.said(contentText(message.content));
    }
    for (const { type, id, name, input } of asObjects(message.content)) {
      if (type === "tool_use")
        this.activity.toolStarted({ id: asText(id), name: asText(name), input: asObject(input) });
    }
  }

  private onUser(record: Json): void {
    const { content } = asObject(record.message);
    if (record.isReplay === true) this.notes.echoed(contentText(content));
    for (const block of asObjects(content).filter(({ type }) => type === "tool_result")) {
      const error = block.is_error === true ? contentText(block.content) : "";
      const failure = EXIT_CODE_LINE.test(error) ? error.replace(EXIT_CODE_LINE, "") : null;
      this.activity.toolEnded(asText(block.tool_use_id), failure);
      const parts = refusedParts(error);
      if (parts.length > 0 && this.refusals.size < MOST_DENIALS) this.refusals.set(block.tool_use_id, parts);
    }
  }

  private onRateLimit({ status, resetsAt }: Json): void {
    this.resetAt = status === "rejected" ? asAmount(resetsAt) * 1000 || null : null;
  }

  private onResult(record: Json): void {
    this.result = record;
    this.meter.result(record);
    for (const denial of asObjects(record.permission_denials)) {
      for (const rule of rulesForDenial(denial, this.refusals.get(denial.tool_use_id) ?? [])) this.denied.add(rule);
    }
  }
}
