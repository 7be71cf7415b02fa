import { checkFromCommand, detectChecks } from "../checks/detect";
import { describeChecks } from "../core/announcements";
import { ended } from "../core/lifecycle";
import { locateRepository } from "../git/locate";
import { describeGuidance } from "../guidance";
import type { Check } from "../types/checks";
import { messageOf, RalphError } from "../types/ralph-error";
import type { LoopSettings } from "../types/settings";
import type { RalphState } from "../types/state";
import type { CheckRunner } from "../types/turn";
import { claimLoop } from "./claim";
import { type Loop, openLoop } from "./loop";
import type { LoopStore } from "./loop-store";
import { type NewLoop, newState } from "./new-state";
import { assertPromptFits, readTask } from "./prompt";
import { pruneOldLoops } from "./prune";
import { recordStartingPoint, type StartingPointRequest } from "./starting-point";

export interface StartRequest extends NewLoop, StartingPointRequest {
  store: LoopStore;
  /** With `checks`, for a driver whose checks are functions. */
  runChecks?: CheckRunner;
}

export interface Started {
  loop: Loop;
  state: RalphState;
  /** The lines of the start message. */
  notices: string[];
}

/** Checks the request, claims the work tree and takes checkpoint 0. When it throws, no loop is running. */
export async function startLoop(request: StartRequest): Promise<Started> {
  const { store, settings } = request;
  const workDir = request.workDir ?? store.root;
  const prompt = readTask(request.prompt, settings.promptFile);
  if (prompt.trim() === "")
    throw new RalphError("invalid_options", "There is no task. Give a prompt, or --prompt-file PATH.");
  assertPromptFits(prompt);
  if (settings.commit && !locateRepository(workDir)) {
    throw new RalphError(
      "not_a_repository",
      `Commits need a git repository, and ${workDir} is not in one. Run "git init".`,
    );
  }
  const guidance = describeGuidance({ root: workDir, settings });
  const checks = request.checks ?? chooseChecks(workDir, settings);

  const typedPrompt = settings.promptFile === null ? "" : request.prompt;
  const claimed = claimLoop(store, { ...newState({ ...request, prompt, checks }), typedPrompt });
  const loop = { ...openLoop(store, claimed.state), runChecks: request.runChecks };
  try {
    const { state, notices } = await recordStartingPoint(loop, claimed.state, request);
    await pruneOldLoops(store.root);
    // A caller that brings its own checks knows them.
    const chosen = request.checks && request.runChecks ? [] : [checksLine(state, workDir)];
    return { loop, state, notices: [...claimed.notices, ...chosen, ...guidance, ...notices] };
  } catch (error) {
    store.update((state) => ended(state, { reason: "error", detail: messageOf(error) }, Date.now()));
    throw error;
  }
}

export function chooseChecks(workDir: string, settings: LoopSettings): Check[] {
  if (!settings.runChecks) return [];
  return settings.checks.length > 0 ? [...new Set(settings.checks)].map(checkFromCommand) : detectChecks(workDir);
}

function checksLine({ checks, settings }: RalphState, workDir: string): string {
  if (checks.length > 0) return describeChecks(checks);
  if (!settings.runChecks) return "Checks are off, so the promise will be unverified.";
  const top = locateRepository(workDir)?.workTree;
  const above = top && detectChecks(top).length > 0 ? `, or start from ${top}, which has some` : "";
  return `No checks were found, so the promise will be unverified until the project has some. Name one with --check CMD${above}.`;
}
