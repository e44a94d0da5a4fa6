"""The instants at which a schedule fires: by the wall clock, or at a fixed interval."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import Days, MovedDays, WorkingDays, WorkingMonthDays
from dawnline.model.dates.slots import Grain
from dawnline.model.dates.wall_clock import (
    DAY,
    FIRST_DATE,
    HOUR,
    LAST_DATE,
    day_at,
    day_start,
    first_instant,
    instants_of,
    offset_at,
    to_day,
    wall_at,
)

_LEAD_IN = 5
"""How many intervals the pattern starts before its anchor: enough to round the start of the first period."""
_DAYS_SAMPLED = 400


class Schedule(ABC):
    """A pattern of firings. The pattern starts before `begins`, so that the first slot's period has a start."""

    zone: ZoneInfo
    grain: Grain
    begins: int
    """Firings before this instant are not slots."""
    names_working_days = False
    """Whether the days come from a calendar. The calendar then drops none of them."""
    delayed_days: MovedDays | None = None
    """The schedule's days, if a calendar moves them forward."""

    @property
    @abstractmethod
    def is_rarer_than_daily(self) -> bool: ...

    @abstractmethod
    def moved_by(self, calendar: WorkingDays) -> "Schedule":
        """Returns a copy that fires on the next or the previous working day instead of on a day off."""

    @abstractmethod
    def after(self, instant: int) -> Iterator[int]:
        """Later firings, ascending."""

    @abstractmethod
    def before(self, instant: int) -> Iterator[int]:
        """Earlier firings, descending."""

    def planned(self, firing: int) -> int:
        """The wall time for which a firing was planned, which the clock may have skipped."""
        return wall_at(firing, self.zone)


class WallSchedule(Schedule):
    """Fires at the same times of day, in seconds from midnight, on each of its days."""

    def __init__(self, days: Days, times: Iterable[int], zone: ZoneInfo, first: date = FIRST_DATE) -> None:
        self.zone = zone
        self.begins = day_start(to_day(first), zone)
        self.names_working_days = isinstance(days, WorkingMonthDays | MovedDays)
        self.delayed_days = days if isinstance(days, MovedDays) and days.is_forward else None
        self._first = first
        self._days = days
        self._times = sorted(set(times))
        hours = len({time // HOUR for time in self._times})
        self._follows_real_clock = hours == 24
        finer_grain = Grain.HOUR if len(self._times) == hours else Grain.NONE
        self.grain = Grain.DAY if len(self._times) == 1 else finer_grain

    @cached_property
    def is_rarer_than_daily(self) -> bool:
        days = islice(self._days.since(to_day(self._first)), _DAYS_SAMPLED)
        return any(later - earlier > 1 for earlier, later in pairwise(days))

    def moved_by(self, calendar: WorkingDays) -> "WallSchedule":
        return WallSchedule(MovedDays(self._days, calendar), self._times, self.zone, self._first)

    def after(self, instant: int) -> Iterator[int]:
        wall, repeat = self._position(instant)
        for firing in self._fire(self._walls_since(wall - repeat), 1):
            if firing > instant:  # This also merges the firings that a gap has moved to one instant.
                yield (instant := firing)

    def before(self, instant: int) -> Iterator[int]:
        wall, repeat = self._position(instant)
        for firing in self._fire(self._walls_until(wall + repeat), -1):
            if firing < instant:
                yield (instant := firing)

    def planned(self, firing: int) -> int:
        wall, earliest = wall_at(firing, self.zone), wall_at(firing - 1, self.zone) + 1
        return wall if self._follows_real_clock or earliest >= wall else next(self._walls_since(earliest))

    def _position(self, instant: int) -> tuple[int, int]:
        """The wall time, and how far the clock goes back if it shows that time twice."""
        wall = wall_at(instant, self.zone)
        passes = instants_of(wall, self.zone)
        return wall, passes[-1] - passes[0]

    def _walls_since(self, wall: int) -> Iterator[int]:
        for day in self._days.since(wall // DAY):
            for index in range(bisect_left(self._times, wall - day * DAY), len(self._times)):
                yield day * DAY + self._times[index]

    def _walls_until(self, wall: int) -> Iterator[int]:
        for day in self._days.until(wall // DAY):
            for index in reversed(range(bisect_right(self._times, wall - day * DAY))):
                yield day * DAY + self._times[index]

    def _fire(self, walls: Iterator[int], direction: int) -> Iterator[int]:
        if self._follows_real_clock:
            return self._every_pass(walls, direction)
        return (first_instant(wall, self.zone) for wall in walls)

    def _every_pass(self, walls: Iterator[int], direction: int) -> Iterator[int]:
        """Yields each instant at which the clock shows one of the times, finishing a repeated hour's passes in turn."""
        other_pass: list[int] = []
        for wall in walls:
            passes = instants_of(wall, self.zone)[::direction]
            if len(passes) == 2:
                other_pass.append(passes[1])
            elif other_pass:
                yield from other_pass
                other_pass.clear()
            yield from passes[:1]
        yield from other_pass


class IntervalSchedule(Schedule):
    """Fires every so many seconds of real time, whatever the wall clock does."""

    def __init__(self, step: int, anchor: int, zone: ZoneInfo) -> None:
        self.zone = zone
        self.begins = anchor
        self._step = step
        self._stop = day_start(to_day(LAST_DATE) + 1, zone)
        finer_grain = Grain.HOUR if step >= HOUR else Grain.NONE
        self.grain = Grain.DAY if step >= DAY and not self._fits_twice_in_a_long_day() else finer_grain

    @property
    def is_rarer_than_daily(self) -> bool:
        return self._step > DAY

    def moved_by(self, calendar: WorkingDays) -> Schedule:
        raise InputError(Message("schedules.interval_cannot_move"))

    def after(self, instant: int) -> Iterator[int]:
        first = instant + 1 + (self.begins - instant - 1) % self._step
        return filter(self._counts, range(first, self._stop, self._step))

    def before(self, instant: int) -> Iterator[int]:
        instant = min(instant, self._stop)
        first = instant - 1 - (instant - 1 - self.begins) % self._step
        return filter(self._counts, range(first, self.begins - _LEAD_IN * self._step, -self._step))

    def planned(self, firing: int) -> int:
        return max(wall_at(firing, self.zone), day_at(firing, self.zone) * DAY)

    def _fits_twice_in_a_long_day(self) -> bool:
        """Whether daylight saving, as the zone keeps it when the schedule begins, can put two firings on one date."""
        offsets = {offset_at(self.begins + week * 7 * DAY, self.zone) for week in range(54)}
        if self._step == DAY:
            return len({(self.begins + offset) // DAY for offset in offsets}) > 1
        return self._step < DAY + max(offsets) - min(offsets)

    def _counts(self, firing: int) -> bool:
        """If a zone changes its rules later, two firings of day grain can fall on one date. Only one of them counts."""
        if self.grain is not Grain.DAY or firing == self.begins:
            return True
        day = day_at(firing, self.zone)
        return day != day_at(firing - self._step if firing > self.begins else firing + self._step, self.zone)
