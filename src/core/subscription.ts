import { formatDuration } from "../text/units";
import type { RalphState } from "../types/state";
import type { UsageWindow } from "../types/usage";

/** The windows of the subscription that have not been reset since the agent told of them. */
export function currentWindows({ subscription }: RalphState, now: number): UsageWindow[] {
  return subscription?.windows.filter(({ resetsAt }) => Date.parse(resetsAt) > now) ?? [];
}

/** Of the windows that are as full as --max-usage allows, the one that resets last. */
export function fullWindow(state: RalphState, now: number): UsageWindow | null {
  const { maxUsage } = state.settings;
  const full = currentWindows(state, now).filter(({ usedPercent }) => maxUsage !== null && usedPercent >= maxUsage);
  return full.sort((a, b) => Date.parse(b.resetsAt) - Date.parse(a.resetsAt))[0] ?? null;
}

/** `5-hour` for `five_hour`. */
export function windowName({ name }: UsageWindow): string {
  return name.replace("five_hour", "5-hour").replace("seven_day", "7-day").replaceAll("_", " ");
}

export function describeWindow(window: UsageWindow, now: number): string {
  const left = formatDuration(Date.parse(window.resetsAt) - now);
  return `${windowName(window)} window ${Math.floor(window.usedPercent)}% used, resets in ${left}`;
}
