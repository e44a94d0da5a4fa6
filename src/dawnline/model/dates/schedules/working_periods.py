"""The slots of a schedule that a calendar keeps. Each one's period takes in those that were dropped before it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import lru_cache

from dawnline.model.dates.schedules.calendars import KeptDays, WorkingDays
from dawnline.model.dates.schedules.days import Days
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.schedules.periods import Periods, periods_of
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import to_date, to_day


class WorkingPeriods(Periods):
    """With `unknown_too`, it also has every slot of the years that the calendar does not know, as any may be kept."""

    def __init__(self, schedule: Schedule, lag: int | None, calendar: WorkingDays, unknown_too: bool) -> None:
        self._all = periods_of(schedule, lag)
        self._calendar = calendar
        self._by_slot = calendar.by_slot or schedule.names_working_days
        self._kept = KeptDays(calendar, schedule.names_working_days and calendar.on_day_off != "skip", unknown_too)
        self._possible = replace(self._kept, unknown_too=True)

    def after(self, instant: int) -> Iterator[Slot]:
        previous = None
        for slot in self._ascending(self._all.after(instant), self._kept):
            adjoins = previous and previous.end.timestamp() == slot.start.timestamp()
            yield slot if adjoins else self._widened(slot)
            previous = slot

    def before(self, instant: int) -> Iterator[Slot]:
        return map(self._widened, self._descending(self._all.before(instant), self._kept))

    def firings_near(self, key: int) -> range:
        return self._all.firings_near(key)

    def key_at(self, instant: int) -> int:
        return self._all.key_at(instant)

    def key_of_day(self, day: int) -> int:
        return self._all.key_of_day(day)

    def first_unknown(self, keys: range) -> tuple[int, range] | None:
        """The first unknown year in which the schedule has one of some keys, and all the keys of that year."""
        key = keys.start
        while key < keys.stop and (slot := next(self._all.since_key(key), None)) and slot.key < keys.stop:
            year = to_date(self._day_of(slot)).year
            first, key = (self._key_of(to_day(date(each, 1, 1))) for each in (year, year + 1))
            if not self._calendar.knows(year):
                return year, range(first, key)
        return None

    def drops_all(self, instant: int) -> bool:
        """Whether the schedule has later slots in known years, and none of them is kept."""
        if next(self.after(instant), None):
            return False
        return any(self._ascending(self._all.after(instant), replace(self._kept, days_off_too=True)))

    def _ascending(self, slots: Iterator[Slot], days: Days) -> Iterator[Slot]:
        """Those on some days. It leaps over the other days, which may hold millions."""
        while slot := next(slots, None):
            day = self._day_of(slot)
            kept = next(days.since(day), None)
            if kept is None:
                return
            if kept == day:
                yield slot
            else:
                slots = self._all.since_key(self._key_of(kept))

    def _descending(self, slots: Iterator[Slot], days: Days) -> Iterator[Slot]:
        while slot := next(slots, None):
            day = self._day_of(slot)
            kept = next(days.until(day), None)
            if kept is None:
                return
            if kept == day:
                yield slot
            else:
                slots = self._all.until_key(self._key_of(kept + 1) - 1)

    def _widened(self, slot: Slot) -> Slot:
        previous = next(self._descending(self._all.before(int(slot.at.timestamp())), self._possible), None)
        return replace(slot, start=previous.end) if previous else slot

    def _day_of(self, slot: Slot) -> int:
        """The day by which the calendar judges a slot."""
        return self._all.firing_day(slot) if self._by_slot else to_day(slot.bizdate)

    def _key_of(self, day: int) -> int:
        """The bound between the keys of slots judged by that day or a later one, which it includes, and the rest."""
        return self._all.key_of_firing_day(day) if self._by_slot else self._all.key_of_day(day)


@lru_cache(maxsize=2048)
def working_periods(schedule: Schedule, lag: int | None, calendar: WorkingDays, unknown_too: bool) -> WorkingPeriods:
    return WorkingPeriods(schedule, lag, calendar, unknown_too)
