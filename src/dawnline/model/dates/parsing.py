"""Dates, times, durations and zones as people type them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dawnline.errors import InputError
from dawnline.model.dates.wall_clock import DAY, HOUR, MAX_DAYS, MINUTE, check_year, first_instant, to_wall

_DATE = re.compile(
    r"(\d{4})(\d\d)(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?)(?!\d) ?[日号]?",
    re.ASCII,
)
_TIME = re.compile(
    r"[t ]?(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\d{4}|\d{6}) ?(?P<offset>z|utc|[+-]\d\d(?::?\d\d){0,2})?", re.ASCII
)
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,9})?|\.\d{1,9}) ?([^\d .]+) ?", re.ASCII)
_UNITS = {
    name: seconds
    for seconds, names in (
        (0.001, "ms millisecond milliseconds 毫秒"),
        (1, "s sec secs second seconds 秒"),
        (MINUTE, "m min mins minute minutes 分 分钟"),
        (HOUR, "h hr hrs hour hours 小时"),
        (DAY, "d day days 天"),
        (7 * DAY, "w week weeks 周"),
    )
    for name in names.split()
}


def tidy(text: str) -> str:
    """Lower case, with single spaces, and with a Chinese keyboard's full-width digits and punctuation made plain."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def unit_seconds(name: str) -> float | None:
    """The length of a unit of time, under any of its names."""
    return _UNITS.get(name)


def parse_date(text: str) -> date:
    match = _DATE.fullmatch(tidy(text))
    if not match:
        raise InputError(f'"{text}" is not a date; write year, month and day, such as 2026-03-05')
    return _date_of(match, text)


def parse_time(text: str, zone: ZoneInfo) -> datetime:
    """A time in `zone`. Like a slot, a skipped one means the end of the gap, and a repeated one its first pass."""
    tidied = tidy(text)
    day = _DATE.match(tidied)
    match = day and _TIME.fullmatch(tidied[day.end() :] or "00:00")
    if not day or not match:
        raise InputError(f'"{text}" is not a time; write it like 2026-03-05 02:00 or 2026-03-05T02:00:00+08:00')
    value = _datetime_of(_date_of(day, text), match, text)
    check_year(value.date())
    if value.tzinfo:
        return value.astimezone(zone)
    return datetime.fromtimestamp(first_instant(to_wall(value), zone), zone).replace(microsecond=value.microsecond)


def parse_times_of_day(text: str) -> tuple[time, time]:
    """A range such as 01:30-03:00."""
    if match := re.fullmatch(r"(\d\d?):(\d\d) ?[-~–] ?(\d\d?):(\d\d)", tidy(text), re.ASCII):
        with suppress(ValueError):
            return time(int(match[1]), int(match[2])), time(int(match[3]), int(match[4]))
    raise InputError(f'"{text}" is not a range of times of day; write one such as 01:30-03:00')


def parse_duration(text: str) -> float:
    """Seconds."""
    tidied = tidy(text)
    if tidied == "0":
        return 0.0
    if re.fullmatch(r"\d+(\.\d+)?", tidied):
        raise InputError(f'"{text}" has no unit; write {tidied}s, {tidied}m or {tidied}h')
    amounts = _AMOUNT.findall(tidied)
    if not amounts or _AMOUNT.sub("", tidied) or any(unit not in _UNITS for _, unit in amounts):
        raise InputError(f'"{text}" is not a duration; write it like 30s, 5m, 1h30m or 2d')
    # Rounded, so that 1.1h is a whole number of seconds.
    seconds = round(sum(float(number) * _UNITS[unit] for number, unit in amounts), 6)
    if seconds > MAX_DAYS * DAY:
        raise InputError(f'"{text}" is too long; use at most {MAX_DAYS}d')
    return seconds


def format_duration(seconds: float) -> str:
    """To the millisecond, in a form that `parse_duration` reads."""
    rest = round(abs(seconds) * 1000)
    if 0 < rest < 1000:
        return f"{round(seconds * 1000)}ms"
    sign = "-" if seconds < 0 and rest else ""
    text = ""
    for unit, length in (("d", DAY), ("h", HOUR), ("m", MINUTE)):
        count, rest = divmod(rest, length * 1000)
        if count:
            text += f"{count}{unit}"
    if rest or not text:
        text += f"{rest / 1000:g}s"
    return sign + text


def parse_zone(name: str) -> ZoneInfo:
    name = name.strip()
    # A region's name as it should be written needs no list of zones, which takes tens of milliseconds to make.
    if name == "UTC" or re.fullmatch(r"[A-Z]\w{1,20}(/[A-Z][\w+-]{1,30}){1,2}", name, re.ASCII):
        try:
            return ZoneInfo(name)
        except (KeyError, OSError):
            pass
    known = _zone_names()
    folded = name.casefold().replace(" ", "_")
    if folded in known:
        return ZoneInfo(known[folded])
    # Only the city is compared. By whole names, the nearest to "UTC+8" is "Etc/GMT+8", eight hours *behind* UTC.
    by_city = {
        key.rpartition("/")[2].casefold(): key for key in sorted(known.values()) if "/" in key and "Etc" not in key
    }
    nearest = get_close_matches(folded.rpartition("/")[2][:40], by_city, n=1, cutoff=0.85)
    hint = f'did you mean "{by_city[nearest[0]]}"?' if nearest else "use a name such as Asia/Shanghai or UTC"
    raise InputError(f'"{name}" is not a time zone; {hint}')


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" is whatever each machine is set to. Conda also has it in a folder.
    return {key.casefold(): key for key in available_timezones() if not key.endswith("localtime")}


def _date_of(match: re.Match[str], text: str) -> date:
    year, month, day = (int(part) for part in match.groups() if part)
    try:
        return date(year, month, day)
    except ValueError as error:
        raise InputError(f'"{text}" is not a date: {error}') from None


def _datetime_of(day: date, match: re.Match[str], text: str) -> datetime:
    clock = re.sub(r"^(?=\d:)", "0", match["clock"])
    offset = (match["offset"] or "").replace("utc", "z").upper()
    try:
        return datetime.fromisoformat(f"{day}T{clock}{offset}")
    except ValueError as error:
        raise InputError(f'"{text}" is not a time: {error}') from None
