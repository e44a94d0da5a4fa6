/** Formats a time in the zone that the API gave it in, which is its workflow's zone. */

export function shortTime(time: string | null | undefined): string {
  return time ? time.slice(0, 19).replace("T", " ") : "";
}

export const minuteTime = (time?: string | null) => shortTime(time).slice(0, 16);

/** Shows the seconds only if they are not zero. */
export const compactTime = (time?: string | null) => shortTime(time).replace(/:00$/, "");

export function clockTime(time: string | null | undefined): string {
  return time ? time.slice(11, 19) : "";
}

export function duration(seconds: number | null | undefined): string {
  if (seconds == null) return "";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}

/** Returns the seconds between two times. Without an end, counts until now. */
export function elapsed(started: string | null | undefined, ended: string | null | undefined): number | undefined {
  return started ? Math.max((ended ? Date.parse(ended) : Date.now()) - Date.parse(started), 0) / 1000 : undefined;
}

/** Identifies an instance within its workflow: by business date, or by slot for a sub-daily schedule. */
export function instanceLabel(instance: { grain: string; bizdate: string; slot: string }): string {
  return instance.grain === "day" ? instance.bizdate : compactTime(instance.slot);
}
