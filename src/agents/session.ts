import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { LineSplitter } from "../system/lines";
import { endStrays, groupIsAlive, killTree, watchForOrphans } from "../system/process-tree";
import { agentEnvironment } from "../system/run-process";
import { plainText } from "../text/text";
import { formatBytes, LIMITS } from "../text/units";
import { codeOf, messageOf } from "../types/ralph-error";
import {
  type Agent,
  type AgentOutcome,
  type AgentRequest,
  type AgentResult,
  type AgentSession,
  crashed,
  type Link,
  type Reader,
} from "./agent";

interface Description extends Omit<Launch, "args"> {
  reportsCost: boolean;
  args(request: AgentRequest): string[];
}

/** An agent that is a program on PATH. */
export interface ProgramAgent extends Agent, Pick<Launch, "program" | "install"> {}

export function programAgent(description: Description): ProgramAgent {
  const { name, reportsCost, program, install } = description;
  return {
    name,
    reportsCost,
    program,
    install,
    start: (request) => startSession({ ...description, args: description.args(request) }, request),
  };
}

/** Whether the user gave one of these options, as `--name` or `--name=value`. */
export function hasOption(args: string[], ...names: string[]): boolean {
  return args.some((arg) => names.some((name) => arg === name || arg.startsWith(`${name}=`)));
}

export interface Launch {
  name: string;
  program: string;
  args: string[];
  /** What to do when the program is not there. */
  install: string;
  reader(link: Link): Reader;
}

/** How long an agent that has given its result may take to exit. */
const GRACE_MS = 3000;
/** How long a process that left the agent's tree may keep its pipes open. */
const DRAIN_MS = 2000;
/** How long an agent that is being stopped may take to say what it has spent. */
const ACCOUNTING_MS = 2000;
const STDERR_BYTES = 8192;

export function startSession(launch: Launch, request: AgentRequest): AgentSession {
  if (request.signal.aborted) return neverStarted({ kind: "aborted" });
  try {
    const mark = randomUUID();
    const env = { ...agentEnvironment(request.env ?? process.env), RALPH_TURN: mark };
    // In a group of its own, so that it can be ended whole and a terminal's Ctrl+C reaches ralph alone.
    const detached = process.platform !== "win32";
    const child = spawn(launch.program, launch.args, { cwd: request.cwd, env, detached, windowsHide: true });
    return new ProcessSession(child, { ...launch, mark }, request);
  } catch (error) {
    return neverStarted(startFailure(error, launch, request.cwd));
  }
}

type Stop = { why: "exited" | "lingered" | "aborted" | "oversized" } | { why: "not_started"; error: unknown };

class ProcessSession implements AgentSession {
  readonly pid: number | null;
  readonly result: Promise<AgentResult>;
  private readonly reader: Reader;
  private readonly lines: LineSplitter;
  private stderr: Buffer = Buffer.alloc(0);
  private isOversized = false;
  private grace: NodeJS.Timeout | undefined;
  private stop: (stop: Stop) => void = () => {};
  private onRest = (): void => {};

  constructor(
    private readonly child: ChildProcess,
    private readonly launch: Launch & { mark: string },
    private readonly request: AgentRequest,
  ) {
    this.pid = child.pid ?? null;
    this.reader = launch.reader(this.link());
    this.lines = new LineSplitter(LIMITS.eventBytes, (line) => this.reader.read(line));
    this.result = this.run();
  }

  steer(text: string): boolean {
    return this.pid !== null && (this.reader.steer?.(text) ?? false);
  }

  private async run(): Promise<AgentResult> {
    const finished = new AbortController();
    const closed = once(this.child, "close").catch(() => {});
    const stopped = this.watch(finished.signal);
    const endOrphans = this.pid === null ? null : watchForOrphans(this.pid, finished.signal);
    this.reader.begin(this.request.prompt);
    const stop = await stopped;
    // What an agent prints while it is being ended must not undo the result that it gave.
    const given = stop.why === "lingered" ? this.outcome(stop) : null;

    if (this.pid !== null) {
      if (stop.why === "aborted") await Promise.race([this.interrupt(finished.signal), closed]);
      if (stop.why !== "exited" || groupIsAlive(this.pid)) await killTree(this.pid);
      const hasFailed = stop.why === "exited" && this.child.exitCode !== 0;
      if (hasFailed) await endOrphans?.();
      if (hasFailed || stop.why === "aborted") await endStrays(this.launch.mark);
      await Promise.race([closed, sleep(DRAIN_MS, undefined, { signal: finished.signal }).catch(() => {})]);
    }
    this.lines.end();
    finished.abort();
    clearTimeout(this.grace);
    for (const stream of this.child.stdio ?? []) stream?.removeAllListeners("data").destroy();
    return { ...(given ?? this.outcome(stop)), usage: this.reader.usage() };
  }

  /** Without this, a turn that is stopped or times out would cost nothing under --max-cost. */
  private async interrupt(finished: AbortSignal): Promise<void> {
    const { interruption } = this.reader;
    if (interruption === undefined || !this.child.stdin?.writable) return;
    this.child.stdin.write(interruption);
    await new Promise<void>((resolve) => {
      this.onRest = resolve;
      sleep(ACCOUNTING_MS, undefined, { signal: finished }).then(resolve, () => {});
    });
  }

  private watch(finished: AbortSignal): Promise<Stop> {
    const { child } = this;
    child.stdin?.on("error", () => {}); // A program is free not to read its input.
    child.stdout?.on("data", (chunk: Buffer) => {
      this.isOversized ||= !this.lines.push(chunk);
      if (this.isOversized) this.stop({ why: "oversized" });
    });
    child.stderr?.on("data", (chunk: Buffer) => {
      this.stderr = Buffer.concat([this.stderr, chunk]).subarray(-STDERR_BYTES);
    });
    child.on("error", (error) => this.stop({ why: "not_started", error }));
    child.once("exit", () => this.stop({ why: "exited" }));
    this.request.signal.addEventListener("abort", () => this.stop({ why: "aborted" }), { signal: finished });
    return new Promise((resolve) => {
      this.stop = resolve;
    });
  }

  private link(): Link {
    const { stdin } = this.child;
    const send = (text: string, delayMs?: number): boolean => {
      if (!stdin?.writable || this.request.signal.aborted) return false;
      if (delayMs === undefined) stdin.write(text);
      else setTimeout(send, delayMs, text).unref();
      return true;
    };
    return {
      emit: (event) => this.request.onEvent(event),
      send,
      closeInput: () => stdin?.end(),
      rest: () => {
        stdin?.end();
        this.onRest();
        this.grace ??= setTimeout(() => this.stop({ why: "lingered" }), GRACE_MS);
      },
      wake: () => {
        clearTimeout(this.grace);
        this.grace = undefined;
      },
    };
  }

  private outcome(stop: Stop): AgentOutcome {
    if (stop.why === "aborted") return { kind: "aborted" };
    if (stop.why === "not_started") return startFailure(stop.error, this.launch, this.request.cwd);
    const exit = { exitCode: this.child.exitCode, stderr: plainText(this.stderr.toString()).trim(), now: Date.now() };
    if (!this.isOversized) return this.reader.conclude(exit);
    const size = formatBytes(LIMITS.eventBytes);
    return crashed(`${this.launch.name} printed a line of over ${size} and was ended. Make it print less.`, exit);
  }
}

function neverStarted(outcome: AgentOutcome): AgentSession {
  return { pid: null, steer: () => false, result: Promise.resolve({ ...outcome, usage: null }) };
}

function startFailure(error: unknown, { name, program, install }: Launch, cwd: string): AgentOutcome {
  // A missing folder gives the same code as a missing program.
  const hasFolder = existsSync(cwd);
  if (hasFolder && codeOf(error) === "ENOENT") {
    const detail = `${name} is not installed: there is no \`${program}\` on PATH.`;
    return { kind: "unavailable", cause: "not_installed", detail, fix: install };
  }
  const why = hasFolder ? messageOf(error) : `its folder ${cwd} no longer exists`;
  return crashed(`${name} could not start: ${why}.`, { exitCode: null, stderr: "" });
}
