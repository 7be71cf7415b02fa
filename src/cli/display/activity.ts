import { progress } from "../../core/announcements";
import type { LoggedEvent } from "../../runner/events";
import { formatDuration } from "../../text/units";
import { safeLine } from "../../views/safe-text";

/** What the spinner says. */
export interface Activity {
  /** Such as `[4/50]`. */
  label: string;
  since: number;
  describe(now: number): string;
}

const PHASES = {
  snapshot: "Saving a checkpoint…",
  commit: "Committing…",
  checks: "Checking…",
  guidance: "Looking up an error…",
};

/** Null while nothing is going on. */
export function activityAfter(current: Activity | null, event: LoggedEvent): Activity | null {
  if (event.type === "turn_started") {
    const label = `[${progress(event.iteration, event)}]`;
    return doing({ label, since: Date.parse(event.at) }, "Running…");
  }
  if (current === null || event.type === "ended") return null;
  switch (event.type) {
    case "action":
      return doing(current, safeLine(event.text, 200));
    case "retry":
      return doing(current, `Retrying: ${safeLine(event.reason, 200)}`);
    case "phase":
      return doing(current, event.command ? `Checking: ${safeLine(event.command, 200)}` : PHASES[event.phase]);
    case "waiting": {
      const left = (now: number): string => wholeSeconds(Date.parse(event.until) - now + 999);
      return { ...current, describe: (now) => `${current.label} Trying again in ${left(now)}` };
    }
    case "iteration":
      // A task of a plan may still have to be merged.
      return event.task ? current : null;
    default:
      return current;
  }
}

export function doing({ label, since }: Omit<Activity, "describe">, action: string): Activity {
  return { label, since, describe: (now) => `${label} ${wholeSeconds(now - since)} ${action}` };
}

function wholeSeconds(ms: number): string {
  return formatDuration(Math.floor(ms / 1000) * 1000);
}
