import type { Answer, ModelRequest } from "./script";

type Json = Record<string, unknown>;
type WireEvent = Json & { type: string };

/** Reads a request to either API. */
export function readRequest(body: Json): Omit<ModelRequest, "index"> {
  const entries = (body.messages ?? body.input ?? []) as Json[];
  const tools = ((body.tools ?? []) as Json[]).map((tool) => String(tool.name ?? tool.type));
  const isModels = (entry?: Json) => entry?.role === "assistant" || entry?.type === "function_call";
  const isPi = tools.some((name) => ["bash", "read", "write"].includes(name));
  return {
    agent: body.input ? "codex" : isPi ? "pi" : "claude",
    text: textOf([body.system, body.instructions, entries]),
    newText: textOf(entries.slice(entries.findLastIndex(isModels) + 1)),
    step: entries.filter((entry, index) => isModels(entry) && !isModels(entries[index - 1])).length,
    tools,
    body,
  };
}

function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("\n");
  if (typeof value !== "object" || value === null) return "";
  const { text, content, output, input, arguments: args } = value as Json;
  return textOf([text, content, output, args, input && JSON.stringify(input)]);
}

/** Anthropic's Messages API, which Claude Code and pi speak. */
export function messagesEvents({ id, text, calls, usage }: Answer, model: unknown): WireEvent[] {
  const blocks = [
    ...(text === undefined ? [] : [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text } }]),
    ...calls.map(({ name, input }, index) => ({
      start: { type: "tool_use", id: `toolu_${id}${index}`, name, input: {} },
      delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    })),
  ];
  const counts = {
    input_tokens: usage.input,
    output_tokens: 1,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], stop_reason: null };
  return [
    { type: "message_start", message: { ...message, usage: counts } },
    ...blocks.flatMap(({ start, delta }, index) => [
      { type: "content_block_start", index, content_block: start },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    {
      type: "message_delta",
      delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" },
      usage: { output_tokens: usage.output },
    },
    { type: "message_stop" },
  ];
}

/** OpenAI's Responses API, which Codex speaks. */
export function responsesEvents({ id, text, calls, usage }: Answer): WireEvent[] {
  const items = [
    ...(text === undefined ? [] : [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }]),
    ...calls.map(({ name, input }, index) => ({
      type: "function_call",
      call_id: `call_${id}${index}`,
      name,
      arguments: JSON.stringify(input),
    })),
  ];
  const counts = {
    input_tokens: usage.input + usage.cacheRead,
    input_tokens_details: { cached_tokens: usage.cacheRead },
    output_tokens: usage.output,
    total_tokens: usage.input + usage.cacheRead + usage.output,
  };
  return [
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { id: `resp_${id}`, usage: counts } },
  ];
}
