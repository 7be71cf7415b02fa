import { parseNotebook } from "../text/notebook-url";
import { listSome, oneLine, plural } from "../text/text";
import { RalphError } from "../types/ralph-error";
import type { LoopSettings } from "../types/settings";
import { describeMissingClient, findClient } from "./clients";
import { type DocsScope, listDocs } from "./docs/files";

/** Lines for the start message; none for the default search. Throws for a source that cannot be used. */
export function describeGuidance(scope: DocsScope): string[] {
  const { guidance, notebookUrl, docs } = scope.settings;
  if (!guidance) return [];
  return [
    ...(notebookUrl === null ? [] : [notebookLine(notebookUrl, scope.settings)]),
    ...(docs.length === 0 ? [] : [docsLine(scope)]),
  ];
}

function notebookLine(notebookUrl: string, settings: LoopSettings): string {
  const notebook = parseNotebook(notebookUrl);
  if (!notebook) throw new RalphError("invalid_options", describeMalformedNotebook(notebookUrl));
  const client = findClient(settings);
  if (!client)
    return `Notebook: ${describeMissingClient(settings)} Until then, ralph searches ${describeDocs(settings)}.`;
  return `Notebook: ${notebook.url} through ${client.name}, at most ${plural(settings.maxQuestions, "question")}`;
}

function docsLine(scope: DocsScope): string {
  const { files, problems } = listDocs(scope);
  if (problems[0]) throw problems[0];
  return `Docs: ${plural(files.length, "file")} in ${describeDocs(scope.settings)}`;
}

/** Whether a client is installed. Nothing is run, so it may still be signed out. */
export function notebookClientStatus(settings: LoopSettings): { ok: boolean; detail: string } {
  const client = findClient(settings);
  if (!client) return { ok: false, detail: describeMissingClient(settings) };
  return { ok: true, detail: `Found ${client.name}. To try its sign-in, use /ralph-ask QUESTION.` };
}

export function describeDocs({ docs }: LoopSettings): string {
  return docs.length > 0 ? oneLine(listSome(docs, 3), 300) : "the README and docs/";
}

export function describeMalformedNotebook(text: string): string {
  return `"${oneLine(text, 200)}" is not a notebook. Give --notebook its id or its address, https://notebooklm.google.com/notebook/ID.`;
}
