"""The time by which an instance is to have succeeded."""

import re
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_duration, tidy
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import DAY, day_at, first_instant


class Deadline(NamedTuple):
    seconds: float
    is_time_of_day: bool
    """The seconds count from midnight, or else from the slot."""

    def of(self, slot: Slot, zone: ZoneInfo) -> float:
        """A time of day is the first such after the slot. Daylight saving moves it as it does a slot."""
        at = slot.at.timestamp()
        if not self.is_time_of_day:
            return at + self.seconds
        wall = day_at(int(at), zone) * DAY + int(self.seconds)
        today = first_instant(wall, zone)
        return today if today > at else first_instant(wall + DAY, zone)

    def last_slot_by(self, time: float, zone: ZoneInfo) -> float:
        """Slots up to the answer have their deadline by `time`, and all later ones after it."""
        if not self.is_time_of_day:
            return time - self.seconds
        wall = day_at(int(time), zone) * DAY + int(self.seconds)
        today = first_instant(wall, zone)
        return (today if today <= time else first_instant(wall - DAY, zone)) - 1


@lru_cache(maxsize=1024)
def parse_deadline(text: str) -> Deadline:
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", tidy(text), re.ASCII):
        return Deadline(int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0), is_time_of_day=True)
    try:
        seconds = parse_duration(tidy(text).removeprefix("+"))
    except InputError:
        seconds = 0
    if not seconds:
        raise InputError(f'"{text}" is not a deadline; write a time of day such as 07:00, or 90m for after the slot')
    return Deadline(seconds, is_time_of_day=False)
