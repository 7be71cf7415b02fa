import { join } from "node:path";
import { LoopStore } from "../../execution/loop-store";
import { prepareOwnFiles } from "../../execution/own-files";
import { askOnce } from "../../guidance";
import { resolveSettings } from "../../options/config";
import { settingsFromFlags } from "../../options/flags";
import { parseSlashArguments } from "../../options/slash-arguments";
import { OPTIONS } from "../../options/table";
import { projectDataDir } from "../../system/paths";
import type { Settings } from "../../types/settings";
import type { Answer, HookEvent } from "../host";
import { listOptions } from "./usage";

/** `/ralph-ask` */
export async function askCommand({ root, command_args }: HookEvent): Promise<Answer> {
  const options = OPTIONS.filter(({ flag }) => ["--notebook", "--docs", "--guidance-timeout"].includes(flag));
  const { prompt: question, flags } = parseSlashArguments(command_args, options);
  if (question.trim() === "") return { reply: `Usage: /ralph-ask QUESTION [options]\n\n${listOptions(options)}` };
  const settings = resolveSettings(root, { ...sourcesOfActiveLoop(root), ...settingsFromFlags(flags, root) });
  prepareOwnFiles(root);
  return { reply: await askOnce({ root, settings, question, logPath: join(projectDataDir(root), "questions.md") }) };
}

function sourcesOfActiveLoop(root: string): Partial<Settings> {
  const store = LoopStore.forPlugin(root);
  const state = store.loadOrSetAside();
  if (!state?.active || !store.isTrusted(state)) return {};
  return { notebookUrl: state.settings.notebookUrl, docs: state.settings.docs };
}
