/** Converts between a schedule such as "daily 02:00" and the fields of its form. */

import { isMap, textOf, type Value } from "../document";

export const CYCLES = ["none", "minute", "hour", "day", "week", "month", "year", "cron", "interval"] as const;
export type Cycle = (typeof CYCLES)[number];

export interface Parts {
  every: string;
  minute: string;
  time: string;
  /** Separated by commas. */
  days: string;
}

const TIMED: Cycle[] = ["day", "week", "month", "year"];
const TIME = String.raw`(?: (?<time>\d\d?:\d\d))?`;
const PATTERNS: [Cycle, RegExp][] = [
  ["minute", /^every (?<every>\d+) minutes?$/],
  ["hour", /^(?:hourly|every (?<every>\d+) hours?)(?: at :(?<minute>\d\d))?$/],
  ["day", new RegExp(String.raw`^(?:daily|every (?<every>\d+) days?(?: at)?)${TIME}$`)],
  ["week", new RegExp(String.raw`^weekly (?<days>[a-z,-]+)${TIME}$`)],
  ["month", new RegExp(String.raw`^monthly (?<days>[^:]+?)${TIME}$`)],
  ["year", new RegExp(String.raw`^yearly (?<days>[\d,-]+)${TIME}$`)],
];

const FIRST: Record<Cycle, Value> = {
  none: undefined,
  minute: "every 5 minutes",
  hour: "hourly",
  day: "daily 02:00",
  week: "weekly mon 02:00",
  month: "monthly 1 02:00",
  year: "yearly 01-01 02:00",
  cron: "0 2 * * *",
  interval: { interval: "90m", from: "2026-01-01 00:00" },
};

/** A schedule that the form cannot show is returned as "cron", which is edited as text. */
export function parseSchedule(schedule: Value): [Cycle, Parts] {
  const parts = { every: "1", minute: "00", time: "00:00", days: "" };
  if (schedule == null || isMap(schedule)) return [schedule ? "interval" : "none", parts];
  for (const [cycle, pattern] of PATTERNS) {
    const found = pattern.exec(textOf(schedule).trim().toLowerCase());
    const given = Object.entries(found?.groups ?? {}).filter(([, part]) => part !== undefined);
    if (found) return [cycle, { ...parts, ...Object.fromEntries(given) }];
  }
  return ["cron", parts];
}

/** Returns a cycle's initial schedule. It keeps the time of day of `before` if both have one. */
export function defaultSchedule(cycle: Cycle, before: Value): Value {
  const [first, [old, { time }]] = [FIRST[cycle], parseSchedule(before)];
  return TIMED.includes(cycle) && TIMED.includes(old) ? textOf(first).replace(/\S+$/, time) : first;
}

/** An empty part gives an invalid schedule on purpose: a silent default would run at the wrong time. */
export function formatSchedule(cycle: Cycle, parts: Parts): string {
  const [every, time, { minute, days }] = [parts.every.trim() || "?", parts.time.trim() || "?", parts];
  if (cycle === "minute") return `every ${every} minutes`;
  if (cycle === "hour") return `every ${every} hours at :${minute && minute.padStart(2, "0")}`;
  if (cycle === "day") return every === "1" ? `daily ${time}` : `every ${every} days at ${time}`;
  return `${cycle}ly ${days} ${time}`;
}
