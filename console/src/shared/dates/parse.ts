/** Parses dates and times in the formats that the server accepts. Each parser returns undefined for invalid text. */

import dayjs from "dayjs";

const DATE =
  /^(?:(\d{4})(\d\d)(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?)(?!\d) ?[日号]?)(.*)$/;
const TIME = /^[t ]?(?:(\d\d?:\d\d)(:\d\d(?:\.\d+)?)?|(\d{4})(\d\d)?) ?(z|utc|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?$/;

/** Also converts the full-width digits and punctuation of a Chinese keyboard. */
function normalize(text: string): string {
  return text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
}

function splitDate(text: string): [date?: string, rest?: string] {
  const [year, month, day, rest] = (DATE.exec(normalize(text)) ?? []).slice(1).filter((part) => part !== undefined);
  const date = `${year}-${month?.padStart(2, "0")}-${day?.padStart(2, "0")}`;
  // Check the round trip, because dayjs turns 30 February into a day in March.
  return dayjs(date).format("YYYY-MM-DD") === date ? [date, rest] : [];
}

/** Returns a date such as 2026-03-05. */
export function parseDate(text = ""): string | undefined {
  const [date, rest] = splitDate(text);
  return rest ? undefined : date;
}

/** Returns a time of day such as 08:30. */
export function parseClock(text = ""): string | undefined {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(normalize(text)) ?? [];
  return hour && `${hour.padStart(2, "0")}:${minute}`;
}

/** Returns a time such as 2026-03-05 08:30, with the seconds and the offset if they were given. */
export function parseTime(text = ""): string | undefined {
  const [date, rest] = splitDate(text);
  const [, spaced, seconds = "", digits, lastDigits, zone = ""] = TIME.exec(rest || "00:00") ?? [];
  const [clock, second] = [
    parseClock(spaced ?? digits?.replace(/^\d\d/, "$&:")),
    lastDigits ? `:${lastDigits}` : seconds,
  ];
  const offset = zone
    .replace(/z|utc/, "+00")
    .replace(/^(.\d\d):?(\d\d)?$/, (_, hours, minutes = "00") => `${hours}:${minutes}`);
  return date && clock && Number(second.slice(1)) < 60 ? `${date} ${clock}${second}${offset}` : undefined;
}
