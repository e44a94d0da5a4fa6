"""Turns a schedule's firings into slots with periods, keys and business dates, and applies a calendar to them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, lru_cache
from itertools import pairwise

from dawnline.model.dates.schedules.calendars import Days, KeptDays, MovedDays, WorkingDays
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.slots import DAY_MARK, Grain, Slot
from dawnline.model.dates.wall_clock import DAY, HOUR, day_at, day_start, hour_start, to_date, to_day

_Boundary = tuple[int, int, datetime]
"""Where one period ends and the next starts: the firing, the key and the time."""


class Periods(ABC):
    """A sequence of slots. Keys, firings and business dates all rise together."""

    @abstractmethod
    def after(self, instant: int) -> Iterator[Slot]:
        """Slots later than an instant, ascending."""

    @abstractmethod
    def before(self, instant: int) -> Iterator[Slot]:
        """Slots earlier than an instant, descending."""

    def since_key(self, key: int) -> Iterator[Slot]:
        """Slots with that key or a greater one, ascending."""
        if first := _first_since(self, key):
            yield first
            yield from self.after(int(first.at.timestamp()))

    def until_key(self, key: int) -> Iterator[Slot]:
        """Slots with that key or a lesser one, descending."""
        if last := _last_until(self, key):
            yield last
            yield from self.before(int(last.at.timestamp()))

    @abstractmethod
    def firings_near(self, key: int) -> range:
        """Returns a range of instants. Slots before the range have smaller keys, and slots after it greater keys."""


class FiringPeriods(Periods):
    """One slot for every firing of a schedule's pattern."""

    def __init__(self, schedule: Schedule, lag: int | None) -> None:
        self._schedule = schedule
        self._zone = schedule.zone
        self._lag = lag

    def after(self, instant: int) -> Iterator[Slot]:
        previous = None
        for firing in self._schedule.after(instant):
            previous = previous or next(self._boundaries_before(firing))
            boundary = self._boundary(firing, previous[0])
            yield self._slot(previous, boundary)
            previous = boundary

    def before(self, instant: int) -> Iterator[Slot]:
        return (self._slot(previous, boundary) for boundary, previous in pairwise(self._boundaries_before(instant)))

    @abstractmethod
    def key_at(self, instant: int) -> int:
        """Returns a bound: the periods that have ended by `instant` have this key or a smaller one."""

    @abstractmethod
    def key_of_day(self, day: int) -> int:
        """Returns a bound: the slots of that business date and of later ones have this key or a greater one."""

    @abstractmethod
    def firing_day(self, slot: Slot) -> int: ...

    @abstractmethod
    def key_of_firing_day(self, day: int) -> int:
        """Like `key_of_day`, but by the day on which a slot fires."""

    @abstractmethod
    def _boundary(self, firing: int, previous_firing: int) -> _Boundary: ...

    @abstractmethod
    def _business_day(self, firing: int, key: int) -> int: ...

    def _boundaries_before(self, instant: int) -> Iterator[_Boundary]:
        return (self._boundary(firing, previous) for firing, previous in pairwise(self._schedule.before(instant)))

    def _slot(self, previous: _Boundary, boundary: _Boundary) -> Slot:
        firing, key, end = boundary
        at = datetime.fromtimestamp(firing, self._zone)
        return Slot(key, at, previous[2], end, to_date(self._business_day(firing, key)))


class _WholeDays(FiringPeriods):
    """Day grain. The lag moves the period."""

    def __init__(self, schedule: Schedule, lag: int | None) -> None:
        super().__init__(schedule, lag)
        self._days_to_slot = 0 if lag is None else lag - 1

    def firings_near(self, key: int) -> range:
        day = key // DAY + self._days_to_slot
        # The next day's first instant counts too: a gap can push a firing that far.
        return range(day_start(day, self._zone), day_start(day + 1, self._zone) + 1)

    def key_at(self, instant: int) -> int:
        return day_at(instant, self._zone) * DAY + DAY_MARK

    def key_of_day(self, day: int) -> int:
        return (day + 1) * DAY

    def firing_day(self, slot: Slot) -> int:
        return slot.key // DAY + self._days_to_slot

    def key_of_firing_day(self, day: int) -> int:
        return (day - self._days_to_slot) * DAY

    def _boundary(self, firing: int, previous_firing: int) -> _Boundary:
        day = self._planned_day(firing) - self._days_to_slot
        return firing, day * DAY + DAY_MARK, datetime.fromtimestamp(day_start(day, self._zone), self._zone)

    def _planned_day(self, firing: int) -> int:
        return self._schedule.planned(firing) // DAY

    def _business_day(self, firing: int, key: int) -> int:
        return key // DAY - 1


class _DelayedDays(_WholeDays):
    """Day grain, where the slot of a day off fires on the next working day and keeps its period.

    If several slots move to one day, only the last remains, and its period includes the others.
    """

    def __init__(self, schedule: Schedule, lag: int | None, days: MovedDays) -> None:
        super().__init__(schedule, lag)
        self._days = days

    def firings_near(self, key: int) -> range:
        day = self._days.moved(key // DAY + self._days_to_slot)
        return range(super().firings_near(key).start, day_start(day + 1, self._zone) + 1)

    def firing_day(self, slot: Slot) -> int:
        return super().firing_day(slot) + slot.delay

    def key_of_firing_day(self, day: int) -> int:
        return super().key_of_firing_day(self._days.first_moving_to(day))

    def _planned_day(self, firing: int) -> int:
        return next(self._days.planned.until(super()._planned_day(firing)))

    def _slot(self, previous: _Boundary, boundary: _Boundary) -> Slot:
        return replace(
            super()._slot(previous, boundary), delay=super()._planned_day(boundary[0]) - self._planned_day(boundary[0])
        )


class _Unrounded(FiringPeriods):
    """No grain. The lag changes only the business date."""

    def firings_near(self, key: int) -> range:
        return range(key, key + 1)

    def key_at(self, instant: int) -> int:
        return instant

    def key_of_day(self, day: int) -> int:
        return day_start(day, self._zone) + 1 if self._lag is None else day_start(day + self._lag, self._zone)

    def firing_day(self, slot: Slot) -> int:
        return day_at(slot.key, self._zone)

    def key_of_firing_day(self, day: int) -> int:
        return day_start(day, self._zone)

    def _boundary(self, firing: int, previous_firing: int) -> _Boundary:
        return firing, firing, datetime.fromtimestamp(firing, self._zone)

    def _business_day(self, firing: int, key: int) -> int:
        return day_at(key - 1, self._zone) if self._lag is None else day_at(firing, self._zone) - self._lag


class _WholeHours(_Unrounded):
    def firings_near(self, key: int) -> range:
        return range(key, key + HOUR)

    def _boundary(self, firing: int, previous_firing: int) -> _Boundary:
        end = hour_start(firing, self._zone)
        if end <= previous_firing:
            # A gap pushed the firing before into this hour. Rounded down, the two would share a key.
            end = firing
        return firing, end, datetime.fromtimestamp(end, self._zone)


@lru_cache(maxsize=2048)
def periods_of(schedule: Schedule, lag: int | None) -> FiringPeriods:
    if schedule.grain is Grain.DAY:
        days = schedule.delayed_days
        return _DelayedDays(schedule, lag, days) if days else _WholeDays(schedule, lag)
    return _WholeHours(schedule, lag) if schedule.grain is Grain.HOUR else _Unrounded(schedule, lag)


# Most callers want one slot, and workflows that share a schedule want the same one.
@lru_cache(maxsize=4096)
def _first_since(periods: Periods, key: int) -> Slot | None:
    return next((slot for slot in periods.after(periods.firings_near(key).start - 1) if slot.key >= key), None)


@lru_cache(maxsize=4096)
def _last_until(periods: Periods, key: int) -> Slot | None:
    return next((slot for slot in periods.before(periods.firings_near(key).stop) if slot.key <= key), None)


class WorkingPeriods(Periods):
    """The slots that a calendar keeps. Each slot's period includes the periods that were dropped before it.

    With `unknown_too`, all slots of the years that the calendar does not know are included, as any may be kept.
    """

    def __init__(self, schedule: Schedule, lag: int | None, calendar: WorkingDays, unknown_too: bool) -> None:
        self._all = periods_of(schedule, lag)
        self._begins = schedule.begins
        self._calendar = calendar
        self._by_slot = calendar.by_slot or schedule.names_working_days
        self._kept = KeptDays(calendar, schedule.names_working_days and calendar.on_day_off != "skip", unknown_too)
        self._possible = replace(self._kept, unknown_too=True)

    def after(self, instant: int) -> Iterator[Slot]:
        previous = None
        for slot in self._on_days(self._all.after(instant), self._kept, ascending=True):
            adjoins = previous and previous.end.timestamp() == slot.start.timestamp()
            yield slot if adjoins else self._widened(slot)
            previous = slot

    def before(self, instant: int) -> Iterator[Slot]:
        return map(self._widened, self._on_days(self._all.before(instant), self._kept, ascending=False))

    def firings_near(self, key: int) -> range:
        return self._all.firings_near(key)

    def first_unknown(self, keys: range) -> tuple[int, range] | None:
        """Finds the first unknown year that has a slot among `keys`. Returns the year and all of its keys."""
        key = keys.start
        while key < keys.stop and (slot := next(self._all.since_key(key), None)) and slot.key < keys.stop:
            year = to_date(self._day_of(slot)).year
            first, key = (self._key_of(to_day(date(each, 1, 1))) for each in (year, year + 1))
            if not self._calendar.knows(year):
                return year, range(first, key)
        return None

    @cached_property
    def drops_all(self) -> bool:
        """Whether the schedule has slots in known years, and none of them is kept."""
        before, all_days = self._begins - 1, replace(self._kept, days_off_too=True)
        return not any(self.after(before)) and any(self._on_days(self._all.after(before), all_days, ascending=True))

    def _on_days(self, slots: Iterator[Slot], days: Days, *, ascending: bool) -> Iterator[Slot]:
        """Keeps the slots of `days`. It jumps over the other days, which may have millions of slots."""
        while slot := next(slots, None):
            day = self._day_of(slot)
            kept = next(days.since(day) if ascending else days.until(day), None)
            if kept is None:
                return
            if kept == day:
                yield slot
            elif ascending:
                slots = self._all.since_key(self._key_of(kept))
            else:
                slots = self._all.until_key(self._key_of(kept + 1) - 1)

    def _widened(self, slot: Slot) -> Slot:
        previous = next(
            self._on_days(self._all.before(int(slot.at.timestamp())), self._possible, ascending=False), None
        )
        return replace(slot, start=previous.end) if previous else slot

    def _day_of(self, slot: Slot) -> int:
        """Returns the day that must be a working day for the slot to be kept."""
        return self._all.firing_day(slot) if self._by_slot else to_day(slot.bizdate)

    def _key_of(self, day: int) -> int:
        """Returns a bound: the slots whose `_day_of` is that day or later have this key or a greater one."""
        return self._all.key_of_firing_day(day) if self._by_slot else self._all.key_of_day(day)


working_periods = lru_cache(maxsize=2048)(WorkingPeriods)
