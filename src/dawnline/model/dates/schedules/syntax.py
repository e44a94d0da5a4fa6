"""Parses a workflow's `schedule`, such as `daily 02:00`. Workflows with the same text share one `Schedule`."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from zoneinfo import ZoneInfo

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message, join
from dawnline.model.dates.parsing import UNIT_SECONDS, parse_time, tidy
from dawnline.model.dates.schedules import cron
from dawnline.model.dates.schedules.calendars import (
    Anniversaries,
    CronDays,
    Days,
    EveryNthDay,
    WorkingDays,
    WorkingMonthDays,
)
from dawnline.model.dates.schedules.firings import IntervalSchedule, Schedule, WallSchedule
from dawnline.model.dates.wall_clock import DAY, HOUR, MAX_DAYS, MINUTE, check_year, to_day

_MAX_LENGTH = 1000
_EXAMPLES = {
    "every": ['"every 5 minutes"', '"every 2 hours at :15"', '"every 3 days at 02:00"'],
    "hourly": ['"hourly"', '"hourly at :15"'],
    "daily": ['"daily 02:00"'],
    "weekly": ['"weekly mon,thu 02:00"'],
    "monthly": ['"monthly 1,15,last 02:00"', '"monthly last working day 02:00"'],
    "yearly": ['"yearly 01-31 02:00"'],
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
    """Parses words, Unix cron or Quartz. `every N days` counts so that `start` is its first business date."""
    if len(text) > _MAX_LENGTH:
        raise InputError(Message("schedules.too_long", limit=_MAX_LENGTH))
    tidied = _tidy_schedule(text)
    if not re.match(r"every [0-9]+ ?d", tidied):
        start = lag = None
    return _parse(tidied, zone, start, lag, calendar if "work" in tidied else None)


@lru_cache(maxsize=2048)
def _parse(text: str, zone: ZoneInfo, start: date | None, lag: int | None, calendar: WorkingDays | None) -> Schedule:
    is_cron = re.match(r"[0-9*?/@]", text)
    schedule = cron.parse_cron(text, zone) if is_cron else _parse_words(text, zone, start, lag, calendar)
    if next(schedule.after(schedule.begins - 1), None) is None:
        raise InputError(Message("schedules.never_fires", text=text))
    return schedule


@lru_cache(maxsize=2048)
def with_moves(schedule: Schedule, calendar: WorkingDays | None) -> Schedule:
    """Applies the calendar's `on_day_off`. A daily schedule does not move, because its next slot covers a day off."""
    if calendar and calendar.on_day_off in ("next", "previous") and schedule.is_rarer_than_daily:
        return schedule.moved_by(calendar)
    return schedule


@lru_cache(maxsize=2048)
def parse_interval(seconds: float, anchor: str, zone: ZoneInfo) -> Schedule:
    """Fires at the anchor and every so many seconds after it."""
    if not 1 <= seconds <= MAX_DAYS * DAY or seconds != int(seconds):
        raise InputError(Message("schedules.bad_interval", seconds=seconds, limit=MAX_DAYS))
    first = parse_time(anchor, zone)
    check_year(first.date())  # A UTC offset in the text can move the date out of range.
    if first.microsecond:
        raise InputError(Message("schedules.bad_anchor", anchor=anchor))
    return IntervalSchedule(int(seconds), int(first.timestamp()), zone)


@lru_cache(maxsize=2048)
def describe_schedule(text: str) -> str:
    """Describes a valid schedule. Only words are translated: cron, and the English wording, stay as written."""
    match = _match_words(_tidy_schedule(text))
    if match is None:
        return text
    at = f" {match['at']}" if match["at"] else ""
    if match.re is _ON_DAYS:
        days = [_describe_day(term) for term in match["days"].split(",")]
        return Message(f"schedules.cycle_{match['word']}", text=text, days=days, at=at)
    unit = {1.0: "second", MINUTE: "minute", HOUR: "hour", DAY: "day"}[UNIT_SECONDS[match["unit"]]]
    return Message(f"schedules.every_{unit}", text=text, count=f" {match['count']} " if match["count"] else "", at=at)


def _describe_day(term: str) -> str:
    if term.isdigit():
        return Message("schedules.month_day", day=term)
    pieces = re.split(r"\b((?:first|last)-workday|last$|mon|tue|wed|thu|fri|sat|sun)[a-z]*", term)
    return join("", (Message(f"schedules.day_{each}") if index % 2 else each for index, each in enumerate(pieces)))


def _tidy_schedule(text: str) -> str:
    return re.sub(r" ?, ?", ",", tidy(text))


def _match_words(text: str) -> re.Match[str] | None:
    on_days = re.sub(r"^(?=(first|last)-workday)", "monthly ", _WORKING_DAY.sub(r"\1-workday", text))
    spelled_out = re.sub(r"^hourly\b", "every hour", re.sub(r"^daily\b", "every day", text))
    return _ON_DAYS.fullmatch(on_days) or _EVERY.fullmatch(spelled_out)


def _parse_words(
    text: str, zone: ZoneInfo, start: date | None, lag: int | None, calendar: WorkingDays | None
) -> WallSchedule:
    match = _match_words(text)
    if match and match.re is _ON_DAYS:
        return WallSchedule(_days(match["word"], match["days"], calendar), _times(match["at"]), zone)
    if match:
        count, unit, at = int(match["count"] or 1), UNIT_SECONDS.get(match["unit"]), match["at"]
        if count == 0:
            raise InputError(Message("schedules.zero_count", text=text))
        if unit == DAY:
            times = _times(at)
            return WallSchedule(_every_nth_day(count, len(times), start, lag), times, zone)
        if unit == HOUR or (unit in (1, MINUTE) and not at):
            return WallSchedule(EveryNthDay(), _from_midnight(count * int(unit), at), zone)
    word = text.partition(" ")[0]
    hint = (
        Message("schedules.examples", examples=_EXAMPLES[word]) if word in _EXAMPLES else did_you_mean(word, _EXAMPLES)
    )
    raise InputError(Message("schedules.not_a_schedule", text=text, hint=hint or Message("schedules.use_words")))


def parse_weekend(names: Iterable[str]) -> frozenset[int]:
    days: set[int] = set()
    for name in names:
        text = tidy(name).replace(" ", "")
        try:
            found = cron.parse_weekdays(text, cron.UNIX_WEEKDAYS)
        except InputError:
            found = frozenset()
        if not found or any(char.isdigit() for char in text) or any(day.nth for day in found):
            raise InputError(Message("schedules.not_a_weekday", name=name))
        days.update(day.number for day in found)
    return frozenset(days)


def _days(word: str, text: str, calendar: WorkingDays | None) -> Days:
    if word == "monthly":
        return _month_days(text.split(","), calendar)
    if "work" in text:
        raise InputError(Message("schedules.working_days_not_allowed", word=word))
    if word == "yearly":
        return Anniversaries(frozenset(_anniversary(term) for term in text.split(",")))
    if re.search(r"(?<!#)[0-9]", text):
        raise InputError(Message("schedules.ambiguous_weekday", text=text))
    return CronDays(weekdays=cron.parse_weekdays(text, cron.UNIX_WEEKDAYS))


def _month_days(terms: list[str], calendar: WorkingDays | None) -> Days:
    places = frozenset(_PLACES[term] for term in terms if term in _PLACES)
    numbers = [term for term in terms if term not in _PLACES]
    if "first" in numbers:
        raise InputError(Message("schedules.first_is_not_a_day"))
    numbered = CronDays(month_days=cron.parse_month_days(",".join(numbers)) if numbers else frozenset())
    if not places:
        return numbered
    if calendar is None:
        raise InputError(Message("schedules.needs_calendar"))
    return WorkingMonthDays(calendar, places, numbered)


def _anniversary(text: str) -> tuple[int, int]:
    month, dash, day = text.partition("-")
    if not dash:
        raise InputError(Message("schedules.not_a_day_of_year", text=text))
    found = cron.MONTHS.value(month), cron.MONTH_DAYS.value(day)
    if found[1] > monthrange(2000, found[0])[1]:  # 2000 is a leap year.
        raise InputError(Message("schedules.month_is_shorter", text=text))
    return found


def _every_nth_day(count: int, times_a_day: int, start: date | None, lag: int | None) -> Days:
    if count == 1:
        return EveryNthDay()
    if count > MAX_DAYS:
        raise InputError(Message("schedules.too_many_days", count=count, limit=MAX_DAYS))
    if times_a_day > 1:
        raise InputError(Message("schedules.one_time_only", count=count))
    if start is None:
        raise InputError(Message("schedules.needs_start", count=count))
    return EveryNthDay(count, (to_day(start) + (1 if lag is None else lag)) % count)


def _from_midnight(step: int, at: str | None) -> list[int]:
    if step > DAY:
        raise InputError(Message("schedules.over_a_day"))
    terms = (at or ":00").split(",")
    if wrong := [term for term in terms if not term.startswith(":")]:
        raise InputError(Message("schedules.not_a_minute", text=wrong[0]))
    minutes = [cron.MINUTES.value(term[1:]) for term in terms]
    return [time + minute * MINUTE for time in range(0, DAY, step) for minute in minutes]


def _times(text: str | None) -> set[int]:
    times = set()
    for term in (text or "00:00").split(","):
        match = _TIME.fullmatch(term)
        if not match or (match[4] and not 1 <= int(match[1]) <= 12):
            raise InputError(Message("schedules.not_a_time_of_day", term=term))
        hour = cron.HOURS.value(match[1])
        if match[4]:
            hour = hour % 12 + (12 if match[4] == "p" else 0)
        times.add(hour * HOUR + cron.MINUTES.value(match[2] or "0") * MINUTE + cron.SECONDS.value(match[3] or "0"))
    return times
