import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { locateRepository } from "../git/repository";
import { OPTIONS, writeValue } from "../options/table";
import { unlessMissing, userDir, writeAtomic } from "../system/files";
import { withLock } from "../system/stored";
import { deliverySchema } from "../types/delivery";
import { loopSettingsSchema } from "../types/settings";
import type { RalphState } from "../types/state";
import { settingsOf } from "../types/state";

// A state file names commands and says what counts as done, and it may have come with a clone or been edited by the
// agent. So it is sealed with a key that no clone carries: one in the git folder or, outside git, in the user's home.

/** Slow to load, and most tool calls check no seal. */
const crypto = (): typeof import("node:crypto") => require("node:crypto");

const EDITABLE = OPTIONS.filter(({ sealed }) => sealed === false);

export function hasValidSeal(root: string, state: RalphState): boolean {
  return keyPlaces(root).some(({ path, scope }) => {
    const key = readKey(path);
    return (
      key !== null && [sealedText, firstSealedText].some((text) => sign(key, scope() + text(state)) === state.seal)
    );
  });
}

/**
 * The state to write. `before` is the one that it replaces, and null for a new loop. A seal that did not match before
 * is left as it is, so that no write of ralph's makes an edited state good.
 */
export function sealed(root: string, state: RalphState, before: RalphState | null): RalphState {
  const next = { ...state, knownSettings: knownSettings(state, before) };
  if (before && (sealedText(next) === sealedText(before) || !hasValidSeal(root, before))) return next;
  const [place] = keyPlaces(root);
  const key = readKey(place.path) ?? withLock(place.path, () => readKey(place.path) ?? createKey(place.path));
  return { ...next, seal: sign(key, place.scope() + sealedText(next)) };
}

/** The editable settings that differ from what ralph last wrote, each as `--flag OLD → NEW`. */
export function editsByHand(state: RalphState): string[] {
  const settings = settingsOf(state);
  return EDITABLE.flatMap((option) => {
    const [known, now] = [state.knownSettings[option.setting], settings[option.setting]];
    if (known === undefined || known === now) return [];
    const name = option.value ? option.flag : option.setting;
    return `${name} ${writeValue(option, known)} → ${writeValue(option, now)}`;
  });
}

/** A setting that this write changes is ralph's own doing. Any other keeps its known value, so that an edit shows. */
function knownSettings(state: RalphState, before: RalphState | null): RalphState["knownSettings"] {
  const [now, earlier] = [settingsOf(state), before && settingsOf(before)];
  return Object.fromEntries(
    EDITABLE.map(({ setting }) => {
      const known = now[setting] === earlier?.[setting] ? state.knownSettings[setting] : undefined;
      return [setting, known === undefined ? now[setting] : known];
    }),
  );
}

let defaults: Record<string, unknown> | undefined;

/**
 * All that runs a program, chooses a file to read or a place to send it, or has a say in what counts as done.
 * A setting at its stored default is left out, so that adding a setting voids no seal.
 */
function sealedText(state: RalphState): string {
  defaults ??= loopSettingsSchema.parse({});
  const { id, driver, workDir, prompt, typedPrompt, checks, git, end } = state;
  const settings = sortedEntries(settingsOf(state)).filter(
    ([name, value]) =>
      !EDITABLE.some(({ setting }) => setting === name) && JSON.stringify(value) !== JSON.stringify(defaults?.[name]),
  );
  const commands = checks.map(({ command, onlyNewFailures }) => (onlyNewFailures ? [command] : command));
  const work = [prompt, typedPrompt, git?.startTree, end?.reason === "complete"];
  // They say whose a change is. A loop from before they were stored keeps its seal.
  if (git?.head) work.push(JSON.stringify([git.origin, git.head, git.ownFrom]));
  if (state.gitInCheckout) work.push(state.gitInCheckout.startTree);
  // They say what is asked for, and where the work is merged and pushed to.
  const delivery = JSON.stringify(deliverySchema.parse(state.delivery));
  if (state.comments.length > 0 || delivery !== "{}") work.push(JSON.stringify(state.comments), delivery);
  // What the project was like at the start decides which failures are old, and which tests have stopped running.
  if (state.baseline) {
    const results = state.baseline.results.map(({ command, status, tests }) => [
      command,
      status,
      tests?.passed,
      tests?.failed,
    ]);
    work.push(JSON.stringify([state.baseline.failures, results]));
  }
  // A reply that is remembered stands in for a review.
  const { notes, replies } = state.reviews;
  if (notes.length + replies.length > 0) work.push(JSON.stringify([notes, replies]));
  return `seal 2:${JSON.stringify([id, driver, workDir, commands, work, settings, sortedEntries(state.knownSettings)])}`;
}

const sortedEntries = (object: object): [string, unknown][] =>
  Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1));

/** What the first release signed. Its loops get today's seal at their next write, and no new loop has one of these. */
function firstSealedText({ id, checks, workDir, settings }: RalphState): string {
  const { onEnd, setup, agentCommand, agentArgs, notebookMcp, notebookUrl, promptFile, docs } = settings;
  const commands = [checks.map((check) => check.command), settings.checks, onEnd, setup, agentCommand, agentArgs];
  return JSON.stringify([id, workDir, commands, notebookMcp, notebookUrl, promptFile, docs]);
}

function sign(key: string, text: string): string {
  return crypto().createHmac("sha256", key).update(text).digest("hex");
}

interface KeyPlace {
  path: string;
  scope: () => string;
}

/** The user's key stays valid in a repository, since the agent may run `git init` mid-loop. */
function keyPlaces(root: string): [KeyPlace, ...KeyPlace[]] {
  const users = { path: join(userDir(), "key"), scope: () => realpathSync(root) };
  const repository = locateRepository(root);
  return repository ? [{ path: join(repository.gitDir, "ralph", "key"), scope: () => "" }, users] : [users];
}

function readKey(path: string): string | null {
  return unlessMissing(() => readFileSync(path, "utf8").trim()) || null;
}

function createKey(path: string): string {
  const key = crypto().randomBytes(32).toString("hex");
  writeAtomic(path, `${key}\n`, { mode: 0o600 });
  return key;
}
