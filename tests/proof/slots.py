"""The model's own slots and dependency windows, computed by listing and filtering. It imports no product code."""

from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

HOUR, DAY = 3600, 86400
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAYS_LISTED = range(-75, 75)


class Schedule(NamedTuple):
    around: date
    zone: str
    every: int
    """Hours from one slot to the next: a divisor of 24, or a week of them."""
    hour: int
    minute: int
    weekday: int

    @property
    def by_day(self):
        return self.every >= 24

    @property
    def text(self):
        if not self.by_day:
            return f"{self.minute} */{self.every} * * *"
        days = "daily" if self.every == 24 else f"weekly {WEEKDAYS[self.weekday]}"
        return f"{days} {self.hour:02}:{self.minute:02}"


class Slot(NamedTuple):
    key: int
    at: float
    end: float
    bizdate: date
    key_before: int = 0
    start: float = 0

    @property
    def period(self):
        """The same in any zone and at any time of day, and different after a change of the days or hours."""
        return self.key_before, self.key


class Offset(NamedTuple):
    """`(-far,-near]`, or those two points."""

    unit: str
    far: int
    near: int
    points: bool

    @property
    def text(self):
        bounds = ",".join(f"-{n}{self.unit}" if n else "0" for n in (self.far, self.near))
        return f"{{{bounds}}}" if self.points else f"({bounds}]"

    def covers(self, seconds_back):
        back = seconds_back / (DAY if self.unit == "day" else HOUR)
        return back in (self.far, self.near) if self.points else self.near <= back < self.far


def _instant(day, hour, minute, zone):
    """A time that the clocks skip is the end of the gap, and one that they repeat is its first pass."""
    wall = datetime.combine(day, time(hour, minute))
    while datetime.fromtimestamp(wall.replace(tzinfo=zone).timestamp(), zone).replace(tzinfo=None) != wall:
        wall += timedelta(minutes=1)
    return wall.replace(tzinfo=zone).timestamp()


def _slots_on(schedule, day):
    zone = ZoneInfo(schedule.zone)
    midnight = _instant(day, 0, 0, zone)
    if not schedule.by_day:
        if schedule.every == 1:
            ends = range(int(midnight), int(_instant(day + timedelta(1), 0, 0, zone)), HOUR)
        else:
            ends = [int(_instant(day, hour, 0, zone)) for hour in range(0, 24, schedule.every)]
        for end in ends:
            yield Slot(end, end + 60 * schedule.minute, end, day - timedelta(end == midnight))
    elif schedule.every == 24 or day.weekday() == schedule.weekday:
        key = int(_instant(day, 0, 0, UTC)) + 1
        yield Slot(key, _instant(day, schedule.hour, schedule.minute, zone), midnight, day - timedelta(1))


@cache
def slots(schedule):
    listed = [slot for n in _DAYS_LISTED for slot in _slots_on(schedule, schedule.around + timedelta(n))]
    return [slot._replace(key_before=before.key, start=before.end) for before, slot in pairwise(listed)]


def slot_of(schedule, key):
    slot = slots(schedule)[bisect_right(slots(schedule), key, key=lambda slot: slot.key) - 1]
    return slot if slot.key == key else None


def latest(schedule, now):
    return slots(schedule)[bisect_right(slots(schedule), now, key=lambda slot: slot.at) - 1]


def between(schedule, after_key, last_key):
    first, stop = (bisect_right(slots(schedule), key, key=lambda slot: slot.key) for key in (after_key, last_key))
    return slots(schedule)[first:stop]


def window(own, slot, upstream, offset):
    """The upstream's slots that one of a reader selects."""
    near = between(upstream, slot.key - 9 * DAY, slot.key + 2 * DAY)
    if offset is not None:
        by_date = offset.unit == "day"
        return [each for each in near if offset.covers(slot.key - each.key if by_date else slot.at - each.at)]
    if own.by_day and upstream.by_day:
        ended = [each for each in near if each.key <= slot.key]
        return [each for each in ended if each.key > slot.key_before] or ended[-1:]
    ended = [each for each in near if each.end <= slot.end]
    return [each for each in ended if each.end > slot.start] or ended[-1:]
