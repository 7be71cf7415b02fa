const MINUTE_MS = 60_000;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE_MS, h: 60 * MINUTE_MS, d: 1440 * MINUTE_MS };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const DELAY = /(?:try again|retry|resets?) (?:in|after) ~?(.{1,60})/;
const DELAY_PART =
  /(\d{1,7}(?:\.\d{1,12})?) ?(ms|s|m|h|d)(?:ec(?:ond)?|in(?:ute)?|our|r|ay)?s?(?![a-z]),? ?(?:and )?/gy;
const LOCAL_TIME = /try again at (?:([a-z]{3}) (\d{1,2})[a-z]{0,2}, (\d{4}) )?(\d{1,2}):(\d\d) ([ap])m/;

/** When a limit lifts, in epoch ms, from "try again in ~12 min" or "try again at 7:10 AM". Null if it is not said. */
export function resetTimeIn(message: string, now: number): number | null {
  const text = message.toLowerCase();
  const time = afterDelay(text, now) ?? atLocalTime(text, now);
  return time !== null && time > now ? time : null;
}

function afterDelay(text: string, now: number): number | null {
  const parts = [...(DELAY.exec(text)?.[1] ?? "").matchAll(DELAY_PART)];
  if (parts.length === 0) return null;
  return Math.ceil(parts.reduce((time, [, amount, unit = ""]) => time + Number(amount) * (UNIT_MS[unit] ?? 0), now));
}

function atLocalTime(text: string, now: number): number | null {
  const [, month, day, year, hour, minute, half] = LOCAL_TIME.exec(text) ?? [];
  if (hour === undefined) return null;
  const date = month ? new Date(Number(year), MONTHS.indexOf(month), Number(day)) : new Date(now);
  // The seconds are not given, so the limit may last to the end of that minute.
  return date.setHours((Number(hour) % 12) + (half === "p" ? 12 : 0), Number(minute), 0, 0) + MINUTE_MS;
}
