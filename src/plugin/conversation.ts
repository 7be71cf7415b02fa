import { statSync } from "node:fs";
import {
  blocksOf,
  interruptionAfter,
  readTranscript,
  type TranscriptEntry,
  textsOf,
} from "../agents/claude/transcript";
import { addUsage, NO_USAGE } from "../core/usage";
import { unlessMissing } from "../system/files";
import { type Conversation, conversationSchema, type Hold } from "../types/state";
import type { HookEvent } from "./host";

const QUEUED_KEPT = 100;
const QUEUED_LENGTH = 200;

/** Follows a conversation's transcript from where the last hook left off, so a long one costs no more than a short one. */
export class TranscriptFollower {
  conversation: Conversation;
  interruption: Hold | null = null;
  /** The last thing that Claude said, as far as the transcript has got. */
  lastText = "";

  constructor(conversation: Conversation) {
    this.conversation = { ...conversation, queued: [...conversation.queued] };
  }

  readOn(): this {
    const { transcriptPath, transcriptOffset } = this.conversation;
    if (transcriptPath === null) return this;
    this.conversation.transcriptOffset = readTranscript(transcriptPath, transcriptOffset, (entry) => {
      this.interruption = interruptionAfter(this.interruption, entry);
      if (entry.type === "assistant") this.takeReply(entry);
      if (entry.type === "queue-operation") this.takeQueueChange(entry);
    });
    return this;
  }

  private takeReply(entry: TranscriptEntry): void {
    const { conversation } = this;
    const { id, usage } = entry.message ?? {};
    conversation.usedTools ||= blocksOf(entry).some(({ type }) => type === "tool_use");
    if (entry.isSidechain !== true) this.lastText = textsOf(entry).at(-1) ?? "";
    if (typeof id !== "string" || id === conversation.lastMessageId || !usage) return;
    const count = (key: string): number => (Number.isSafeInteger(usage[key]) ? Math.max(0, Number(usage[key])) : 0);
    conversation.lastMessageId = id;
    conversation.usage = addUsage(conversation.usage ?? NO_USAGE, {
      inputTokens: count("input_tokens"),
      outputTokens: count("output_tokens"),
      cacheReadTokens: count("cache_read_input_tokens"),
      cacheWriteTokens: count("cache_creation_input_tokens"),
      costUsd: null,
    });
  }

  private takeQueueChange({ operation, content }: TranscriptEntry): void {
    const { queued } = this.conversation;
    const text = typeof content === "string" ? content.trim().slice(0, QUEUED_LENGTH) : null;
    if (operation === "enqueue" && queued.length < QUEUED_KEPT) queued.push({ text: text ?? "", answered: false });
    if (operation === "popAll") queued.length = 0;
    if (operation !== "dequeue" && operation !== "remove") return;
    const index = text === null ? 0 : queued.findIndex((entry) => entry.text === text);
    if (index !== -1) queued.splice(index, 1);
  }
}

/** The conversation from this event on. What came before is not the loop's, but what is still queued stays queued. */
export function joinConversation(event: HookEvent, before: Conversation = conversationSchema.parse({})): Conversation {
  const fresh = { ...conversationSchema.parse({}), toolErrors: before.toolErrors, promptId: event.prompt_id || null };
  const transcriptPath = event.transcript_path || null;
  if (transcriptPath !== null && transcriptPath === before.transcriptPath) {
    const { transcriptOffset, lastMessageId, queued } = new TranscriptFollower(before).readOn().conversation;
    return { ...fresh, transcriptPath, transcriptOffset, lastMessageId, queued };
  }
  const transcriptOffset = (transcriptPath && unlessMissing(() => statSync(transcriptPath).size)) || 0;
  return { ...fresh, transcriptPath, transcriptOffset };
}
