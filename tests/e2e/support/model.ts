import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { OPENING } from "../../../src/review/prompt";
import { messageOf } from "../../../src/types/ralph-error";
import { until } from "../../support/project";
import { APPROVAL } from "../../support/reviewer";
import { answerFor, type ModelRequest, type Reply, replyTo, type Script } from "./script";
import { messagesEvents, readRequest, responsesEvents } from "./wire";

export type Model = Awaited<ReturnType<typeof scriptedModel>>;

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** It costs nothing, so that a test of something else can count tokens. */
const approve = (): Reply => ({
  review: APPROVAL,
  usage: { input: 0, output: 0 },
});

/** A model on loopback that answers from a script. It does not keep the process alive, so closing it is optional. */
export async function scriptedModel(script: Script, { reviewer = approve }: { reviewer?: Script } = {}) {
  const requests: ModelRequest[] = [];
  const reviews: ModelRequest[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    if (incoming.method !== "POST" || !/^\/v1\/(messages|responses)(\?|$)/.test(incoming.url ?? "")) {
      return refuse(response, { status: 404 });
    }
    const request = { ...readRequest((await json(incoming)) as Record<string, unknown>), index: requests.length };
    // A request without tools is on the side, for a title or a summary, and uses none of the script.
    if (request.tools.length === 0) return answer(response, request, { text: "ok", usage: { input: 0, output: 0 } });
    const [log, replies] = request.text.includes(OPENING) ? [reviews, reviewer] : [requests, script];
    request.index = log.push(request) - 1;
    const reply = await replyTo(request, replies);
    await (typeof reply.wait === "number" ? sleep(reply.wait, undefined, { ref: false }) : reply.wait);
    return reply.error ? refuse(response, reply.error) : answer(response, request, reply);
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => refuse(response, { status: 400, message: messageOf(error) }));
  });
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1").unref(), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    /** A reviewer's requests, which are not among `requests`. */
    reviews,
    /** Everything that the model was told, each part once. */
    seen: () => requests.map((request) => request.newText).join("\n"),
    /** The first request of each fresh context. */
    prompts: () => requests.filter((request) => request.step === 0).map((request) => request.newText),
    /** Waits for the request with this index. */
    request: (index: number) => until(() => requests[index], `request ${index}`) as Promise<ModelRequest>,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function answer(response: ServerResponse, { agent, body }: ModelRequest, reply: Reply) {
  const content = answerFor(agent, reply);
  const events = agent === "codex" ? responsesEvents(content) : messagesEvents(content, body.model);
  response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

function refuse(response: ServerResponse, { status, type, message, headers, fields }: NonNullable<Reply["error"]>) {
  const error = {
    type: type ?? ERROR_TYPES[status] ?? "api_error",
    message: message ?? STATUS_CODES[status] ?? "Overloaded",
    ...fields,
  };
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ type: "error", error }));
}
