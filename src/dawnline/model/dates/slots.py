"""A slot: one planned time of a schedule, with the period of data that it covers. Also a slot's deadline."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_duration, tidy
from dawnline.model.dates.wall_clock import DAY, day_at, first_instant

DAY_MARK = 1
"""Seconds added to a key at day grain, so that after a change of grain an hour's success does not count for a day."""


class Grain(StrEnum):
    """What the ends of a schedule's periods are rounded down to."""

    DAY = "day"
    HOUR = "hour"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Slot:
    """The datetimes are in the workflow's zone, so compare and subtract them by `.timestamp()`, or sort by `key`."""

    key: int
    """The period's end in epoch seconds, which identifies the instance. At day grain it is the end's local date at
    midnight as if in UTC (plus `DAY_MARK`), so that neither another clock time nor another zone changes it."""
    at: datetime
    start: datetime
    end: datetime
    """Excluded from the period."""
    bizdate: date
    delay: int = 0
    """The number of days by which a calendar moved the slot forward from a day off."""

    @property
    def planned(self) -> datetime:
        """The slot's time without the delay. Macros and system names count from this time."""
        return self.at - timedelta(self.delay) if self.delay else self.at

    @property
    def seconds(self) -> float:
        return self.end.timestamp() - self.start.timestamp()


class Deadline(NamedTuple):
    seconds: float
    is_time_of_day: bool
    """Whether `seconds` counts from midnight. Otherwise it counts from the slot."""

    def of(self, slot: Slot, zone: ZoneInfo) -> float:
        """A time of day means its first occurrence after the slot. Daylight saving moves it as it moves a slot."""
        at = slot.at.timestamp()
        if not self.is_time_of_day:
            return at + self.seconds
        wall = day_at(int(at), zone) * DAY + int(self.seconds)
        today = first_instant(wall, zone)
        return today if today > at else first_instant(wall + DAY, zone)

    def last_slot_by(self, time: float, zone: ZoneInfo) -> float:
        """Returns a bound: slots up to it have their deadline by `time`, and later slots after `time`."""
        if not self.is_time_of_day:
            return time - self.seconds
        wall = day_at(int(time), zone) * DAY + int(self.seconds)
        today = first_instant(wall, zone)
        return (today if today <= time else first_instant(wall - DAY, zone)) - 1


@lru_cache(maxsize=1024)
def parse_deadline(text: str) -> Deadline:
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", tidy(text), re.ASCII):
        return Deadline(int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0), is_time_of_day=True)
    with suppress(InputError):
        if seconds := parse_duration(tidy(text).removeprefix("+")):
            return Deadline(seconds, is_time_of_day=False)
    raise InputError(Message("dates.not_a_deadline", text=text))
