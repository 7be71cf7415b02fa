import { parseNotebook } from "../text/notebook-url";
import { plainText } from "../text/text";
import { askNotebook, NOTEBOOK_SOURCE } from "./ask-notebook";
import type { DocsScope } from "./docs/files";
import { queryFor } from "./docs/relevance";
import { searchDocs } from "./docs/search";
import type { Finding } from "./finding";
import { type Log, type Notify, openLog } from "./log";
import { LONGEST_QUESTION, sendable } from "./question";
import { describeDocs, describeMalformedNotebook } from "./set-up";

interface Request extends DocsScope {
  question: string;
  logPath: string;
}

/** The user's own question, and what to show them. It skips the cache, since its purpose is to try the set-up. */
export async function askOnce(request: Request): Promise<string> {
  const question = sendable(request.question);
  if (!request.settings.guidance)
    return "Guidance is turned off. Remove --no-guidance, or `guidance` from your config.";
  // To one client, a lone dash means that the question is on stdin.
  if (question === "" || question === "-") return "Give a question, as in: /ralph-ask How do I set up the database?";
  if (question.length > LONGEST_QUESTION) {
    return `The question has ${question.length} characters; the limit is ${LONGEST_QUESTION}. Shorten it.`;
  }
  const notices = new Map<string, string>();
  const notify: Notify = (key, notice) => notices.set(key, notice);
  const inquiry = { ...request, question, notify, log: openLog(request.logPath, notify) };
  const finding = (await fromNotebook(inquiry)) ?? (await fromDocs(inquiry));
  return plainText([...notices.values(), ...(finding ? [`From ${finding.source}:`, finding.text] : [])].join("\n\n"));
}

type Inquiry = Request & { log: Log; notify: Notify };

async function fromNotebook(inquiry: Inquiry): Promise<Finding | null> {
  const { notebookUrl } = inquiry.settings;
  if (notebookUrl === null) return null;
  const notebook = parseNotebook(notebookUrl);
  if (!notebook) {
    inquiry.notify("notebook", describeMalformedNotebook(notebookUrl));
    return null;
  }
  const asked = await askNotebook({ ...inquiry, notebook });
  if (asked.kind === "answer") return { text: asked.text, source: `${NOTEBOOK_SOURCE} (${notebook.url})` };
  inquiry.notify("notebook", asked.advice);
  return null;
}

async function fromDocs(inquiry: Inquiry): Promise<Finding | null> {
  const { question, settings, log, notify } = inquiry;
  const [finding = null] = await searchDocs({ ...inquiry, queries: [queryFor(question, "user")] });
  log.question("search of the docs", question);
  if (finding) {
    log.found(finding);
    return finding;
  }
  const nothing = `Nothing in ${describeDocs(settings)} matches the question.`;
  log.outcome("No answer", nothing);
  notify(
    "nothing",
    settings.notebookUrl ? nothing : `${nothing} Name other sources with --docs PATH or --notebook URL.`,
  );
  return null;
}
