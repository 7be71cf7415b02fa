import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import type { Question, Reply } from "./client";
import { answerFrom, failureFrom, readResult } from "./replies";

export interface McpSession {
  /** The arguments that the tool says it takes. */
  parameters: string[];
  /** Gives the tool's result as data. Throws when there is none. */
  call: (tool: string, args: Record<string, unknown>) => Promise<unknown>;
}

interface McpTool {
  signIn: string;
  /** Null when the result has no known shape. */
  ask: (question: Question, session: McpSession) => Promise<Reply | null>;
}

/** By name. The two known servers install programs of the same name, so only their tools tell them apart. */
export const MCP_TOOLS: Record<string, McpTool> = {
  notebook_query: { signIn: "run `nlm login`", ask: queryNotebook },
  ask_question: { signIn: "call that server's `setup_auth` tool", ask: askInBrowser },
};

async function queryNotebook({ notebook, text, timeoutMs }: Question, session: McpSession): Promise<Reply | null> {
  const optional = Object.entries({ timeout: Math.ceil(timeoutMs / 1000), new_conversation: true });
  const known = Object.fromEntries(optional.filter(([name]) => session.parameters.includes(name)));
  return readResult(await session.call("notebook_query", { notebook_id: notebook.id, query: text, ...known }));
}

const browserResultSchema = z.object({
  data: z.object({
    answer: z.string(),
    session_id: z.optional(z.string()),
    sources: z.catch(
      z.array(z.object({ number: z.number(), sourceName: z.nullish(z.string()), sourceText: z.nullish(z.string()) })),
      [],
    ),
  }),
});

async function askInBrowser({ notebook, text }: Question, session: McpSession): Promise<Reply | null> {
  const result = await session.call("ask_question", {
    question: text,
    notebook_url: notebook.url,
    source_format: "json",
    // Simulated typing takes minutes for a long question.
    browser_options: { stealth: { human_typing: false } },
  });
  const data = z.safeParse(browserResultSchema, result).data?.data;
  if (!data) return readResult(result);
  // The server is ended next, so a session that will not close is no reason to lose the answer.
  if (data.session_id)
    await Promise.race([
      session.call("close_session", { session_id: data.session_id }).catch(() => {}),
      sleep(CLOSE_MS),
    ]);
  const answer = withoutBoilerplate(data.answer);
  if (answer.length < 200 && PAGE_FAILURE.test(answer)) return failureFrom(answer);
  const citations = data.sources.map(({ number, sourceName, sourceText }) => ({
    number,
    text: [sourceName, sourceText].filter(Boolean).join(": "),
  }));
  return answerFrom(answer, citations);
}

const CLOSE_MS = 2000;
/** The page's own error messages come back as answers. */
const PAGE_FAILURE = /system could not respond|daily limit reached|^an error occurred|try again later\.?$/i;
/** It tells the agent to ask again, which would spend the quota. */
const REMINDER = /^(?:EXTREMELY IMPORTANT: Is that ALL|Is that all you need)/m;

function withoutBoilerplate(answer: string): string {
  const [body = ""] = answer.split(REMINDER, 1);
  return body
    .split("\n")
    .filter((line) => !/^(?:\[AI-GENERATED|(?:Thoughts|Save to note)$)/.test(line.trim()))
    .join("\n")
    .trim();
}
