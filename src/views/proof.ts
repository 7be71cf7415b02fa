import { describeFlags } from "../core/proof";
import type { RalphState } from "../types/state";
import { safeLine, safeText } from "./safe-text";

/** What was proved and what to look at, in texts that are safe to show. */
export interface ProofView {
  summary: string;
  /** A line for each finding and flag. */
  flags: string[];
  /** The agent's closing words, where there are flags to read them beside. */
  agentSaid: string;
}

export function proofView({ proof }: RalphState): ProofView {
  const flags = proof ? describeFlags(proof).map((flag) => safeLine(flag, 600)) : [];
  const agentSaid = proof && flags.length > 0 ? safeText(proof.agentSaid, 1200).trim() : "";
  return { summary: proof?.summary ?? "", flags, agentSaid };
}
