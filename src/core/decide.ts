import { oneLine, plural, sentence } from "../text/text";
import type { Claims } from "../types/findings";
import type { RalphState } from "../types/state";
import { spentBudget, type Verdict } from "./budgets";
import { CANCELLED } from "./lifecycle";
import { stallVerdict } from "./stalls";

export type Decision = { kind: "continue" } | { kind: "paused" } | ({ kind: "end" } & Verdict);

export interface TurnOutcome {
  claims: Claims;
  /** The checks passed, and nothing else stands against finishing. */
  green: boolean;
  holdOpen: boolean;
  deniedTools: string[];
}

/** With no promise to wait for, checks that the user chose decide alone, so every turn is a claim to be done. */
export function claimsToBeDone(state: RalphState, claims: Claims): boolean {
  if (state.completionPromise !== null) return claims.promised;
  return state.driver === "library" || (state.settings.runChecks && state.settings.checks.length > 0);
}

/** What follows a turn. `state` already counts that turn. The order of these lines is the rule. */
export function decide(state: RalphState, turn: TurnOutcome, now: number): Decision {
  if (!state.active) return { kind: "end", ...CANCELLED };
  if (state.hold) return { kind: "paused" };
  const verdict = completion(state, turn) ?? blockage(turn) ?? spentBudget(state, now) ?? stallVerdict(state, turn);
  return verdict ? { kind: "end", ...verdict } : { kind: "continue" };
}

function completion(state: RalphState, turn: TurnOutcome): Verdict | null {
  if (!claimsToBeDone(state, turn.claims) || !turn.green || turn.holdOpen) return null;
  const accepted = state.lastChecks?.results.some((result) => result.status === "accepted");
  const checked = `${plural(state.checks.length, "check")} passed${accepted ? ", apart from failures that were there before" : ""}`;
  const proof = state.checks.length === 0 ? "unverified, as no check ran" : checked;
  return { reason: "complete", detail: `Done after ${plural(state.iteration, "iteration")}: ${proof}.` };
}

function blockage({ claims, holdOpen }: TurnOutcome): Verdict | null {
  // A note that is still on its way may be just what the agent is missing.
  if (claims.blocked === null || holdOpen) return null;
  return { reason: "blocked", detail: sentence(`The agent is blocked: ${oneLine(claims.blocked, 1000)}`) };
}
