"""Parses a workflow's `schedule`, such as `daily 02:00`. Workflows with the same text share one `Schedule`."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from zoneinfo import ZoneInfo

from dawnline.errors import InputError, did_you_mean
from dawnline.model.dates.parsing import parse_time, tidy, unit_seconds
from dawnline.model.dates.schedules.calendars import WorkingDays, WorkingMonthDays
from dawnline.model.dates.schedules.cron import (
    HOURS,
    MINUTES,
    MONTH_DAYS,
    MONTHS,
    SECONDS,
    UNIX_WEEKDAYS,
    parse_cron,
    parse_month_days,
    parse_weekdays,
)
from dawnline.model.dates.schedules.days import Anniversaries, CronDays, Days, EveryNthDay
from dawnline.model.dates.schedules.firings import IntervalSchedule, Schedule, WallSchedule
from dawnline.model.dates.wall_clock import DAY, HOUR, MAX_DAYS, MINUTE, check_year, to_day

_MAX_LENGTH = 1000

_EXAMPLES = {
    "every": '"every 5 minutes", "every 2 hours at :15" or "every 3 days at 02:00"',
    "hourly": '"hourly" or "hourly at :15"',
    "daily": '"daily 02:00"',
    "weekly": '"weekly mon,thu 02:00"',
    "monthly": '"monthly 1,15,last 02:00" or "monthly last working day 02:00"',
    "yearly": '"yearly 01-31 02:00"',
}
_AT = r"(?: (?:at )?(?P<at>[0-9:].*))?"
_EVERY = re.compile(rf"every (?:(?P<count>[0-9]+) ?)?(?P<unit>[a-z]+){_AT}")
_ON_DAYS = re.compile(rf"(?P<word>weekly|monthly|yearly) (?:on )?(?!at )(?P<days>[^ :]+){_AT}")
_WORKING_DAY = re.compile(r"(?:the )?\b(first|last)[ -]work(?:ing)?[ -]?day\b(?: of (?:the|each|every) month)?")
_PLACES = {"first-workday": 0, "last-workday": -1}
_TIME = re.compile(r"([0-9]+)(?::([0-9]{2})(?::([0-9]{2}))?|(?= ?[ap]m))(?: ?([ap])m)?")


def parse_schedule(
    text: str, zone: ZoneInfo, *, start: date | None = None, lag: int | None = None, calendar: WorkingDays | None = None
) -> Schedule:
    """Words, Unix cron or Quartz. `every N days` counts so that `start` is its first business date."""
    if len(text) > _MAX_LENGTH:
        raise InputError(f"the schedule is too long; use at most {_MAX_LENGTH} characters")
    tidied = re.sub(r" ?, ?", ",", tidy(text))
    if not re.match(r"every [0-9]+ ?d", tidied):
        start = lag = None
    return _parse(tidied, zone, start, lag, calendar if "work" in tidied else None)


def with_moves(schedule: Schedule, calendar: WorkingDays | None) -> Schedule:
    """As the calendar's `on_day_off` moves it. The next slot of a daily schedule covers a day off, so that stays."""
    return (
        _moved(schedule, calendar) if calendar and calendar.moves_slots and schedule.is_rarer_than_daily else schedule
    )


@lru_cache(maxsize=2048)
def _moved(schedule: Schedule, calendar: WorkingDays) -> Schedule:
    return schedule.moved_by(calendar)


@lru_cache(maxsize=2048)
def parse_interval(seconds: float, anchor: str, zone: ZoneInfo) -> Schedule:
    """Fires at the anchor and every so many seconds after it."""
    if not 1 <= seconds <= MAX_DAYS * DAY or seconds != int(seconds):
        raise InputError(f"an interval of {seconds:g}s cannot be kept; use whole seconds, from 1s to {MAX_DAYS}d")
    first = parse_time(anchor, zone)
    check_year(first.date())  # an offset in the text can carry it over the limit
    if first.microsecond:
        raise InputError(f'an interval cannot count from "{anchor}"; use whole seconds')
    return IntervalSchedule(int(seconds), int(first.timestamp()), zone)


@lru_cache(maxsize=2048)
def _parse(text: str, zone: ZoneInfo, start: date | None, lag: int | None, calendar: WorkingDays | None) -> Schedule:
    is_cron = re.match(r"[0-9*?/@]", text)
    schedule = parse_cron(text, zone) if is_cron else parse_words(text, zone, start, lag, calendar)
    if next(schedule.after(schedule.begins - 1), None) is None:
        raise InputError(f'"{text}" never fires; no date matches its day, month and year')
    return schedule


def parse_words(
    text: str, zone: ZoneInfo, start: date | None, lag: int | None, calendar: WorkingDays | None
) -> WallSchedule:
    spelled_out = re.sub(r"^hourly\b", "every hour", re.sub(r"^daily\b", "every day", text))
    on_days = re.sub(r"^(?=(first|last)-workday)", "monthly ", _WORKING_DAY.sub(r"\1-workday", text))
    if match := _ON_DAYS.fullmatch(on_days):
        return WallSchedule(_days(match["word"], match["days"], calendar), _times(match["at"]), zone)
    if match := _EVERY.fullmatch(spelled_out):
        count, unit, at = int(match["count"] or 1), unit_seconds(match["unit"]), match["at"]
        if count == 0:
            raise InputError(f'"{text}" never comes round; use a number from 1 up')
        if unit == DAY:
            times = _times(at)
            return WallSchedule(_every_nth_day(count, len(times), start, lag), times, zone)
        if unit == HOUR or (unit in (1, MINUTE) and not at):
            return WallSchedule(EveryNthDay(), _from_midnight(count * int(unit), at), zone)
    raise InputError(f'"{text}" is not a schedule{_hint(text)}')


def parse_weekend(names: Iterable[str]) -> frozenset[int]:
    days: set[int] = set()
    for name in names:
        text = tidy(name).replace(" ", "")
        try:
            found = parse_weekdays(text, UNIX_WEEKDAYS)
        except InputError:
            found = frozenset()
        if not found or any(char.isdigit() for char in text) or any(day.nth for day in found):
            raise InputError(f'"{name:.60}" is not a day of the week; use names, such as [sat, sun]')
        days.update(day.number for day in found)
    return frozenset(days)


def _hint(text: str) -> str:
    word = text.partition(" ")[0]
    if word in _EXAMPLES:
        return f"; write it like {_EXAMPLES[word]}"
    return did_you_mean(word, _EXAMPLES) or '; use words such as "daily 02:00", or cron such as "0 2 * * *"'


def _days(word: str, text: str, calendar: WorkingDays | None) -> Days:
    if word == "monthly":
        return _month_days(text.split(","), calendar)
    if "work" in text:
        raise InputError(f'a {word} schedule cannot name working days; use "monthly", or "daily" with a "calendar"')
    if word == "yearly":
        return Anniversaries(frozenset(_anniversary(term) for term in text.split(",")))
    if re.search(r"(?<!#)[0-9]", text):
        raise InputError(f'weekday "{text}" is ambiguous, as weeks begin on different days; use names such as mon,thu')
    return CronDays(weekdays=parse_weekdays(text, UNIX_WEEKDAYS))


def _month_days(terms: list[str], calendar: WorkingDays | None) -> Days:
    places = frozenset(_PLACES[term] for term in terms if term in _PLACES)
    numbers = [term for term in terms if term not in _PLACES]
    if "first" in numbers:
        raise InputError('"first" is not a day of the month; write 1, or "first working day"')
    numbered = CronDays(month_days=parse_month_days(",".join(numbers)) if numbers else frozenset())
    if not places:
        return numbered
    if calendar is None:
        raise InputError('a schedule of working days needs a calendar; add one, such as "calendar: CN"')
    return WorkingMonthDays(calendar, places, numbered)


def _anniversary(text: str) -> tuple[int, int]:
    month, dash, day = text.partition("-")
    if not dash:
        raise InputError(f'"{text}" is not a day of the year; write the month and the day, such as 01-31')
    found = MONTHS.value(month), MONTH_DAYS.value(day)
    try:
        date(2000, *found)  # a leap year
    except ValueError:
        raise InputError(f'"{text}" never comes; that month is shorter') from None
    return found


def _every_nth_day(count: int, times_a_day: int, start: date | None, lag: int | None) -> Days:
    if count == 1:
        return EveryNthDay()
    if count > MAX_DAYS:
        raise InputError(f"{count} days is too long; use at most {MAX_DAYS}")
    if times_a_day > 1:
        raise InputError(f'"every {count} days" takes one time of day')
    if start is None:
        raise InputError(f'"every {count} days" counts from the first business date; set "start" to it')
    return EveryNthDay(count, (to_day(start) + (1 if lag is None else lag)) % count)


def _from_midnight(step: int, at: str | None) -> list[int]:
    if step > DAY:
        raise InputError(
            "minutes and hours in words restart at each midnight, so they reach 24 hours at most; "
            'use "every 2 days", or a fixed interval such as {interval: 36h, from: "2026-01-01 00:00"}'
        )
    minutes = [_minute(term) for term in (at or ":00").split(",")]
    return [time + minute * MINUTE for time in range(0, DAY, step) for minute in minutes]


def _minute(text: str) -> int:
    if not text.startswith(":"):
        raise InputError(f'"{text}" is not a minute of the hour; write it like :15')
    return MINUTES.value(text[1:])


def _times(text: str | None) -> set[int]:
    return {_time(term) for term in (text or "00:00").split(",")}


def _time(text: str) -> int:
    match = _TIME.fullmatch(text)
    if not match or (match[4] and not 1 <= int(match[1]) <= 12):
        raise InputError(f'"{text}" is not a time of day; write it like 02:00 or 14:30')
    hour = HOURS.value(match[1])
    if match[4]:
        hour = hour % 12 + (12 if match[4] == "p" else 0)
    return hour * HOUR + MINUTES.value(match[2] or "0") * MINUTE + SECONDS.value(match[3] or "0")
