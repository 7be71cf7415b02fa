import { describeFlags, NO_PROOF } from "../core/proof";
import { type ReviewItem, reviewItems, reviewOutcome } from "../core/reviewer";
import type { RalphState } from "../types/state";
import { safeLine, safeText } from "./safe-text";

/** What was proved and what to look at, in texts that are safe to show. */
export interface ProofView {
  summary: string;
  /** A line for each finding and flag. */
  flags: string[];
  /** The agent's closing words, where there are flags to read them beside. */
  agentSaid: string;
  review: ReviewView;
}

export interface ReviewView {
  /** Empty when no reviewer was asked. */
  outcome: string[];
  items: ReviewItem[];
  /** The agent's closing words, where the reviewer objects and they do not stand beside flags. */
  agentSaid: string;
}

export function proofView({ proof }: RalphState): ProofView {
  const flags = proof ? describeFlags(proof).map((flag) => safeLine(flag, 600)) : [];
  const { summary, review, agentSaid } = proof ?? NO_PROOF;
  const said = safeText(agentSaid, 1200).trim();
  return {
    summary: safeLine(summary, 600),
    flags,
    agentSaid: flags.length > 0 ? said : "",
    review: {
      outcome: reviewOutcome(review).map((line) => safeLine(line, 1200)),
      items: reviewItems(review).map(({ isMet, text }) => ({ isMet, text: safeLine(text, 1200) })),
      agentSaid: flags.length === 0 && review.objections.length > 0 ? said : "",
    },
  };
}
