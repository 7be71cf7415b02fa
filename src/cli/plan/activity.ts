import { progress } from "../../core/announcements";
import type { LoggedEvent } from "../../runner/events";
import { safeLine } from "../../views/safe-text";
import { type Activity, activityAfter, doing } from "../display/activity";

/** What the spinner says in a plan: which tasks are at work, and what the latest is doing. */
export class TaskActivities {
  private readonly byTask = new Map<string, Activity>();

  follow(event: LoggedEvent): void {
    if (event.type === "tasks" || event.type === "ended") this.byTask.clear();
    if (event.task === undefined) return;
    const next = event.type === "task_ended" ? null : after(this.byTask.get(event.task) ?? null, event);
    if (next) this.byTask.set(event.task, next);
    else this.byTask.delete(event.task);
  }

  /** Null while no task is at work. */
  get describe(): Activity["describe"] | null {
    const [latest, ...others] = [...this.byTask].sort(([, a], [, b]) => b.since - a.since);
    if (!latest) return null;
    const also = others.length > 0 ? ` (also ${safeLine(others.map(([id]) => id).join(", "), 200)})` : "";
    return (now) => latest[1].describe(now).trimEnd() + also;
  }
}

function after(current: Activity | null, event: LoggedEvent): Activity | null {
  const task = safeLine(event.task ?? "", 40);
  const since = Date.parse(event.at);
  if (event.type === "task_started") return doing({ label: `Preparing… ${task}`, since }, "");
  if (event.type !== "turn_started") return activityAfter(current, event);
  return doing({ label: `[${progress(event.iteration, event)}] Running… ${task}`, since }, "");
}
