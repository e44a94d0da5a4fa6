/** Helpers for the API's dates. A date has no time zone, so the arithmetic uses UTC. */

const DAY_MS = 86_400_000;

/** Returns the text if it is a valid date. */
export function asDay(text: string | null): string | undefined {
  return text && /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) ? text : undefined;
}

export function addDays(day: string, more: number): string {
  return new Date(Date.parse(day) + more * DAY_MS).toISOString().slice(0, 10);
}

export function mondayOf(day: string): string {
  return addDays(day, -((new Date(day).getUTCDay() + 6) % 7));
}

export function formatDay(day: string, language: string, parts: Intl.DateTimeFormatOptions): string {
  return new Date(day).toLocaleDateString(language, { ...parts, timeZone: "UTC" });
}

/** Formats a time in its own zone. The date is left out if it is today in that zone. */
export function timeNear(time: string): string {
  const offset = Date.parse(`${time.slice(0, 19)}Z`) - Date.parse(time);
  const isToday = time.startsWith(new Date(Date.now() + offset).toISOString().slice(0, 10));
  return time.slice(isToday ? 11 : 5, 16).replace("T", " ");
}
