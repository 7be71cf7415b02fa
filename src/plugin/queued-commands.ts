import type { Conversation } from "../types/state";

// A slash command typed while the loop runs waits in the host's queue until a stop is allowed. A loop that kept
// blocking would never let it run, so the Stop hook acts on it.

export type Wish = "cancel" | "pause" | "status" | "report";

const WISHES: Record<string, Wish> = {
  "ralph-cancel": "cancel",
  "cancel-ralph": "cancel",
  "ralph-status": "status",
  "ralph-report": "report",
  "ralph-pause": "pause",
  // These need the loop out of the way before they run.
  "ralph-rollback": "pause",
  "ralph-loop": "pause",
  "ralph-resume": "pause",
};

/** The name of one of ralph's slash commands, or null for any other text. */
export function commandNameIn(text: string): string | null {
  return /^\s*\/(?:ralph:)?(ralph-[a-z]+|cancel-ralph)(?:\s|$)/.exec(text)?.[1] ?? null;
}

/** What the user is still waiting for. */
export function queuedWishes({ queued }: Conversation): Set<Wish> {
  return new Set(queued.flatMap(({ text, answered }) => (!answered && WISHES[commandNameIn(text) ?? ""]) || []));
}

/** A cancel that was typed after a resume has been acted on already, and the resume must not undo it. */
export function cancelFollowsResume({ queued }: Conversation): boolean {
  const names = queued.map(({ text }) => commandNameIn(text) ?? "");
  return names.slice(names.lastIndexOf("ralph-resume") + 1).some((name) => WISHES[name] === "cancel");
}

export function withQueueAnswered(conversation: Conversation): Conversation {
  return { ...conversation, queued: conversation.queued.map(({ text }) => ({ text, answered: true })) };
}
