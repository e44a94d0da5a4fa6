/** Dates as the API writes them. They belong to no zone, so they are counted in UTC. */

const DAY_MS = 86_400_000;

/** What the address has, if that is a date. */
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

/** The time of day in the time's own zone, with the date unless it is today there. */
export function timeNear(time: string): string {
  const offset = Date.parse(`${time.slice(0, 19)}Z`) - Date.parse(time);
  const isToday = time.startsWith(new Date(Date.now() + offset).toISOString().slice(0, 10));
  return time.slice(isToday ? 11 : 5, 16).replace("T", " ");
}
