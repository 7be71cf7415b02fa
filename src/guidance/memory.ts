import type { GuidanceMemory } from "../types/guidance";
import type { FailureKind } from "./clients/client";

/** More than the errors that a state keeps, so a current error is never forgotten. */
const FINGERPRINTS_KEPT = 300;
const LONGEST_WAIT = 32;

/** Puts `fingerprints` at the end of a bounded list. */
export function remember(list: string[], fingerprints: string[]): string[] {
  return [...list.filter((each) => !fingerprints.includes(each)), ...fingerprints].slice(-FINGERPRINTS_KEPT);
}

/** What a question changes. After a failure the next one waits for 2 stops, then 4, and so on. */
export function afterQuestion(
  memory: GuidanceMemory,
  { kind, fingerprint }: { kind: "answer" | FailureKind; fingerprint: string },
): Partial<GuidanceMemory> {
  if (kind === "missing") return {};
  // A client that is signed out reaches no notebook, and so spends nothing.
  const asked = memory.asked + (kind === "signed_out" ? 0 : 1);
  if (kind === "cancelled") return { asked };
  if (kind === "answer") return { asked, failures: 0 };
  return {
    asked,
    quotaSpent: kind === "quota",
    failures: memory.failures + 1,
    stopsToWait: Math.min(2 ** (memory.failures + 1), LONGEST_WAIT),
    unanswered: remember(memory.unanswered, [fingerprint]),
  };
}
