"""From a schedule's firings to slots: their periods, keys and business dates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from dawnline.model.dates.schedules.calendars import MovedDays
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.slots import DAY_MARK, Grain, Slot
from dawnline.model.dates.wall_clock import DAY, HOUR, day_at, day_start, hour_start, to_date

_Cut = tuple[int, int, datetime]
"""Where one period ends and the next starts: the firing, the key and the time."""


class Periods(ABC):
    """A run of slots. Keys, firings and business dates all rise together."""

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
        """Instants such that every slot before them has a lesser key, and every slot after them a greater one."""

    @abstractmethod
    def key_at(self, instant: int) -> int:
        """The bound between the keys of periods that have ended by an instant, which it includes, and the rest."""

    @abstractmethod
    def key_of_day(self, day: int) -> int:
        """The bound between the keys of that business date or later, which it includes, and the rest."""


class FiringPeriods(Periods):
    """One slot for every firing of a schedule's pattern."""

    def __init__(self, schedule: Schedule, lag: int | None) -> None:
        self._schedule = schedule
        self._zone = schedule.zone
        self._lag = lag

    def after(self, instant: int) -> Iterator[Slot]:
        previous = None
        for firing in self._schedule.after(instant):
            previous = previous or next(self._cuts_before(firing))
            cut = self._cut(firing, previous[0])
            yield self._slot(previous, cut)
            previous = cut

    def before(self, instant: int) -> Iterator[Slot]:
        return (self._slot(previous, cut) for cut, previous in pairwise(self._cuts_before(instant)))

    @abstractmethod
    def firing_day(self, slot: Slot) -> int: ...

    @abstractmethod
    def key_of_firing_day(self, day: int) -> int:
        """The bound between the keys of slots that fire on that day or later, which it includes, and the rest."""

    @abstractmethod
    def _cut(self, firing: int, previous_firing: int) -> _Cut: ...

    @abstractmethod
    def _business_day(self, firing: int, key: int) -> int: ...

    def _cuts_before(self, instant: int) -> Iterator[_Cut]:
        return (self._cut(firing, previous) for firing, previous in pairwise(self._schedule.before(instant)))

    def _slot(self, previous: _Cut, cut: _Cut) -> Slot:
        firing, key, end = cut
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

    def _cut(self, firing: int, previous_firing: int) -> _Cut:
        day = self._planned_day(firing) - self._days_to_slot
        return firing, day * DAY + DAY_MARK, datetime.fromtimestamp(day_start(day, self._zone), self._zone)

    def _planned_day(self, firing: int) -> int:
        return self._schedule.planned(firing) // DAY

    def _business_day(self, firing: int, key: int) -> int:
        return key // DAY - 1


class _DelayedDays(_WholeDays):
    """Day grain, where a slot of a day off fires on the next working day and keeps its period.

    Of several that land on one day, the last is left, and its period takes in the others.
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

    def _slot(self, previous: _Cut, cut: _Cut) -> Slot:
        return replace(super()._slot(previous, cut), delay=super()._planned_day(cut[0]) - self._planned_day(cut[0]))


class _Unrounded(FiringPeriods):
    """No grain. The lag only relabels."""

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

    def _cut(self, firing: int, previous_firing: int) -> _Cut:
        return firing, firing, datetime.fromtimestamp(firing, self._zone)

    def _business_day(self, firing: int, key: int) -> int:
        return day_at(key - 1, self._zone) if self._lag is None else day_at(firing, self._zone) - self._lag


class _WholeHours(_Unrounded):
    def firings_near(self, key: int) -> range:
        return range(key, key + HOUR)

    def _cut(self, firing: int, previous_firing: int) -> _Cut:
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
