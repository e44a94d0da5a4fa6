"""From what a workflow says under `schedule` to a `Schedule`. Workflows that say the same share one."""

import re
from datetime import date
from functools import lru_cache
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_time, tidy
from dawnline.model.dates.schedules.calendars import WorkingDays
from dawnline.model.dates.schedules.cron import parse_cron
from dawnline.model.dates.schedules.firings import IntervalSchedule, Schedule
from dawnline.model.dates.schedules.phrases import parse_words
from dawnline.model.dates.wall_clock import DAY, MAX_DAYS, check_year

__all__ = ["Schedule", "parse_interval", "parse_schedule", "with_moves"]

MAX_LENGTH = 1000


def parse_schedule(
    text: str, zone: ZoneInfo, *, start: date | None = None, lag: int | None = None, calendar: WorkingDays | None = None
) -> Schedule:
    """Words, Unix cron or Quartz. `every N days` counts so that `start` is its first business date."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the schedule is too long; use at most {MAX_LENGTH} characters")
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
