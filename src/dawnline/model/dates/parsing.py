"""Dates, times, durations and zones as people type them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.wall_clock import DAY, HOUR, MAX_DAYS, MINUTE, check_year, first_instant, to_wall

_DATE = re.compile(
    r"(\d{4})(\d\d)(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?)(?!\d) ?[日号]?",
    re.ASCII,
)
_TIME = re.compile(
    r"[t ]?(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\d{4}|\d{6}) ?(?P<offset>z|utc|[+-]\d\d(?::?\d\d){0,2})?", re.ASCII
)
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,9})?|\.\d{1,9}) ?([^\d .]+) ?", re.ASCII)
UNIT_SECONDS = {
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
    """Converts to lower case and single spaces, and replaces full-width digits and punctuation with ASCII."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def parse_date(text: str) -> date:
    match = _DATE.fullmatch(tidy(text))
    if not match:
        raise InputError(Message("dates.not_a_date", text=text))
    return _date_of(match, text)


def parse_time(text: str, zone: ZoneInfo) -> datetime:
    """Parses a time in `zone`. A skipped time means the end of the gap, and a repeated time its first pass."""
    tidied = tidy(text)
    day = _DATE.match(tidied)
    match = day and _TIME.fullmatch(tidied[day.end() :] or "00:00")
    if not day or not match:
        raise InputError(Message("dates.not_a_time", text=text))
    clock, offset = re.sub(r"^(?=\d:)", "0", match["clock"]), (match["offset"] or "").replace("utc", "z").upper()
    iso_text = f"{_date_of(day, text)}T{clock}{offset}"
    try:
        value = datetime.fromisoformat(iso_text)
    except ValueError as error:
        raise InputError(Message("dates.no_such_time", text=text, error=error)) from None
    check_year(value.date())
    if value.tzinfo:
        return value.astimezone(zone)
    return datetime.fromtimestamp(first_instant(to_wall(value), zone), zone).replace(microsecond=value.microsecond)


def parse_times_of_day(text: str) -> tuple[time, time]:
    """Parses a range such as 01:30-03:00."""
    if match := re.fullmatch(r"(\d\d?):(\d\d) ?[-~–] ?(\d\d?):(\d\d)", tidy(text), re.ASCII):
        with suppress(ValueError):
            return time(int(match[1]), int(match[2])), time(int(match[3]), int(match[4]))
    raise InputError(Message("dates.not_a_time_range", text=text))


def parse_duration(text: str) -> float:
    """Returns seconds."""
    tidied = tidy(text)
    if tidied == "0":
        return 0.0
    if re.fullmatch(r"\d+(\.\d+)?", tidied):
        raise InputError(Message("dates.no_unit", text=text, number=tidied))
    amounts = _AMOUNT.findall(tidied)
    if not amounts or _AMOUNT.sub("", tidied) or any(unit not in UNIT_SECONDS for _, unit in amounts):
        raise InputError(Message("dates.not_a_duration", text=text))
    # Rounded, so that 1.1h is a whole number of seconds.
    seconds = round(sum(float(number) * UNIT_SECONDS[unit] for number, unit in amounts), 6)
    if seconds > MAX_DAYS * DAY:
        raise InputError(Message("dates.duration_too_long", text=text, limit=MAX_DAYS))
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
        with suppress(KeyError, OSError):
            return ZoneInfo(name)
    known = _zone_names()
    folded = name.casefold().replace(" ", "_")
    if folded in known:
        return ZoneInfo(known[folded])
    # Only the city is compared. By whole names, the nearest to "UTC+8" is "Etc/GMT+8", eight hours *behind* UTC.
    by_city = {
        key.rpartition("/")[2].casefold(): key for key in sorted(known.values()) if "/" in key and "Etc" not in key
    }
    nearest = get_close_matches(folded.rpartition("/")[2][:40], by_city, n=1, cutoff=0.85)
    hint = Message("errors.did_you_mean", name=by_city[nearest[0]]) if nearest else Message("dates.zone_examples")
    raise InputError(Message("dates.not_a_zone", name=name, hint=hint))


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" is whatever each machine is set to. Conda also has it in a folder.
    return {key.casefold(): key for key in available_timezones() if not key.endswith("localtime")}


def _date_of(match: re.Match[str], text: str) -> date:
    try:
        return date(*(int(part) for part in match.groups() if part))
    except ValueError as error:
        raise InputError(Message("dates.no_such_date", text=text, error=error)) from None
