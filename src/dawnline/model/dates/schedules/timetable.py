"""A workflow's slots, and the ways to look one up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, lru_cache
from itertools import dropwhile, islice, pairwise, takewhile
from typing import Literal
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import WorkingDays
from dawnline.model.dates.schedules.firings import Schedule
from dawnline.model.dates.schedules.periods import Periods, periods_of, working_periods
from dawnline.model.dates.slots import Grain, Slot
from dawnline.model.dates.wall_clock import DAY, FIRST_DATE, LAST_DATE, MAX_DAYS, check_year, to_day

Cycle = Literal["minute", "hour", "day", "week", "month", "year", "none"]

_SAMPLE = 9


@dataclass(frozen=True, slots=True)
class UnknownYear:
    """A year in which a timetable has no slots, because its calendar does not know the working days."""

    year: int
    begins: float
    """The epoch time of the first slot that is left out."""
    message: str
    """The reason, and how to fix it."""


@dataclass(eq=False)
class Timetable:
    """The slots of a schedule whose business dates lie from `start` to `end`, and which its calendar keeps."""

    schedule: Schedule
    zone: ZoneInfo
    lag: int | None = None
    start: date | None = None
    end: date | None = None
    calendar: WorkingDays | None = None
    unknown_too: bool = False

    def __post_init__(self) -> None:
        schedule, lag, start, end, calendar = self.schedule, self.lag, self.start, self.end, self.calendar
        if lag is not None and not 0 <= lag <= MAX_DAYS:
            raise InputError(Message("schedules.bad_lag", lag=lag, limit=MAX_DAYS))
        if start and end and start > end:
            raise InputError(Message("schedules.start_after_end", start=start, end=end))
        self.grain = schedule.grain
        self.periods = periods_of(schedule, lag)
        self._kept: Periods = self.periods
        keys = self._keys_between(start or FIRST_DATE, end or LAST_DATE)
        self.keys = range(max(keys.start, _first_key(self.periods, schedule.begins)), keys.stop)
        """A slot of the schedule is in this timetable if its key is in this range."""
        if calendar:
            if working_periods(schedule, lag, calendar, False).drops_all:
                code = "schedules.never_on_working_day" if calendar.by_slot else "schedules.no_working_bizdate"
                raise InputError(Message(code))
            self._kept = working_periods(schedule, lag, calendar, self.unknown_too)

    @cached_property
    def unbounded(self) -> "Timetable":
        """This timetable without `start` and `end`. Workflows with the same schedule share it, and so share caches."""
        return _shared_timetable(self.schedule, self.zone, self.lag, calendar=self.calendar)

    @cached_property
    def possible(self) -> "Timetable":
        """This timetable, plus every slot that it may have in the years that its calendar does not know."""
        return self if self.calendar is None else replace(self, unknown_too=True)

    def unknown_from(self, time: float) -> UnknownYear | None:
        """Finds the first unknown year that leaves out a slot at or after an epoch time. The year may have begun."""
        if self.calendar is None:
            return None
        slot = next(dropwhile(lambda slot: slot.at.timestamp() < time, self.possible.after(time - 1)), None)
        return self._unknown_in(range(slot.key, self.keys.stop)) if slot else None

    def after(self, time: float) -> Iterator[Slot]:
        """Slots strictly after an epoch time, ascending."""
        slots = dropwhile(lambda slot: slot.key < self.keys.start, self._kept.after(self._clamp(time)))
        return takewhile(lambda slot: slot.key < self.keys.stop, slots)

    def latest(self, time: float) -> Slot | None:
        """The last slot at or before an epoch time."""
        slots = dropwhile(lambda slot: slot.key >= self.keys.stop, self._kept.before(self._clamp(time) + 1))
        slot = next(slots, None)
        return slot if slot and slot.key >= self.keys.start else None

    def due(self, time: float) -> Slot:
        """Like `latest`, but raises `InputError` if there is no slot, or if the calendar does not know the year."""
        possible = self.possible.latest(time)
        if possible is None:
            raise InputError(Message("schedules.nothing_due"))
        return self.at(possible.at)

    def by_key(self, key: int) -> Slot | None:
        return _by_key(self, key)

    def with_delay(self, stored: Slot) -> Slot:
        """Adds the delay to a stored slot. The delay follows from the business date."""
        if self.schedule.delayed_days is None or self.grain is not Grain.DAY:
            return stored
        planned = to_day(stored.bizdate) + (1 if self.lag is None else self.lag)
        return replace(stored, delay=self.schedule.planned(int(stored.at.timestamp())) // DAY - planned)

    def is_period_of(self, slot: Slot, seconds: float | None) -> bool:
        """Whether an instance with the slot's key, and a period of `seconds`, covered the slot's period.

        The instance may have run under another schedule. A change of zone moves a day by hours, and keeps its instance.
        """
        return seconds is None or abs(seconds - slot.seconds) < (DAY / 2 if self.grain is Grain.DAY else 1)

    def overlapping(self, start: datetime, end: datetime) -> range:
        """The keys of the slots whose periods overlap a stretch of time."""
        key_at = self.periods.key_at
        first, last = key_at(int(start.timestamp())) + 1, next(self.following(key_at(int(end.timestamp()) - 1)), None)
        if last and last.start.timestamp() < end.timestamp():
            return range(first, last.key + 1)
        return range(first, key_at(int(end.timestamp())) + 1)

    def following(self, key: int) -> Iterator[Slot]:
        """Slots with greater keys, ascending."""
        return self.within(range(key + 1, self.keys.stop))

    def preceding(self, key: int) -> Iterator[Slot]:
        """Slots with lesser keys, descending."""
        if key <= self.keys.start:
            return iter(())
        slots = self._kept.until_key(min(key, self.keys.stop) - 1)
        return takewhile(lambda slot: slot.key >= self.keys.start, slots)

    def within(self, keys: range) -> Iterator[Slot]:
        """Slots whose keys are in a range, ascending."""
        first, stop = max(keys.start, self.keys.start), min(keys.stop, self.keys.stop)
        if first >= stop:
            return
        for slot in self._kept.since_key(first):
            if slot.key < stop:
                yield slot
            if slot.key >= stop - 1:  # Saves the search for one more slot when the range ends on a slot.
                return

    def between(self, first: date, last: date) -> Iterator[Slot]:
        """Slots by business date, both included, ascending. Dates that reach into an unknown year are refused."""
        keys = self._keys_between(first, last)
        if not self.unknown_too and (unknown := self._unknown_in(keys)):
            raise InputError(unknown.message)
        return self.within(keys)

    def on_date(self, day: date) -> list[Slot]:
        """The slots of a business date. Raises `InputError` if there are none."""
        slots = list(self.between(day, day))
        if not slots:
            raise InputError(Message("schedules.no_instance", day=day, reason=self._why_none(day)))
        return slots

    def at(self, time: datetime) -> Slot:
        """The slot at exactly that time. Raises `InputError` if there is none."""
        check_year(time.date())
        instant = time.timestamp()
        latest = self.latest(instant)
        if latest and latest.at.timestamp() == instant:
            return latest
        if (unknown := self.unknown_from(instant)) and unknown.begins <= instant:
            raise InputError(unknown.message)
        near = [slot.at.isoformat() for slot in (latest, next(self.after(instant), None)) if slot]
        hint = Message("schedules.no_slots")
        if near:
            hint = Message("schedules.nearest_slots" if len(near) == 2 else "schedules.nearest_slot", slots=near)
        raise InputError(Message("schedules.no_slot_at", time=time.astimezone(self.zone).isoformat(), hint=hint))

    @cached_property
    def _instants(self) -> range:
        """A range that contains every slot, with a spare instant at each end."""
        near = self.periods.firings_near
        return range(near(self.keys.start).start - 1, near(self.keys.stop).stop + 1)

    def _clamp(self, time: float) -> int:
        return math.floor(min(max(time, self._instants.start), self._instants.stop))

    def _unknown_in(self, keys: range) -> UnknownYear | None:
        if self.calendar is None:
            return None
        periods = working_periods(self.schedule, self.lag, self.calendar, True)
        found = periods.first_unknown(range(max(keys.start, self.keys.start), min(keys.stop, self.keys.stop)))
        if found is None:
            return None
        year, its_keys = found
        return UnknownYear(year, next(self.possible.within(its_keys)).at.timestamp(), self.calendar.why_unknown(year))

    def _keys_between(self, first: date, last: date) -> range:
        check_year(first)
        check_year(last)
        return range(self.periods.key_of_day(to_day(first)), self.periods.key_of_day(to_day(last) + 1))

    def _why_none(self, day: date) -> str:
        if self.start and day < self.start:
            return Message("schedules.before_start", start=self.start)
        if self.end and day > self.end:
            return Message("schedules.after_end", end=self.end)
        later = next(self.possible.within(self._keys_between(day, LAST_DATE)), None)
        if later and (unknown := self._unknown_in(range(later.key, later.key + 1))):
            return unknown.message
        if later and later.start.date() <= day:
            return Message("schedules.in_other_period", bizdate=later.bizdate)
        if later:
            return Message("schedules.next_date", bizdate=later.bizdate)
        last = self.latest(math.inf)
        return Message("schedules.last_date", bizdate=last.bizdate) if last else Message("schedules.no_slots")


_shared_timetable = lru_cache(maxsize=2048)(Timetable)


@lru_cache(maxsize=2048)
def _first_key(periods: Periods, begins: int) -> int:
    return next(periods.after(begins - 1)).key


@lru_cache(maxsize=2048)
def _by_key(timetable: Timetable, key: int) -> Slot | None:
    """Cached: a plan's step is looked up when it is queued, when it is opened, and again for the log."""
    return next(timetable.within(range(key, key + 1)), None)


def cycle_of(timetable: Timetable) -> Cycle:
    if timetable.grain is Grain.DAY:
        return _by_gaps(timetable.unbounded)
    return "hour" if timetable.grain is Grain.HOUR else "minute"


@lru_cache(maxsize=4096)
def _by_gaps(timetable: Timetable) -> Cycle:
    """Judges by the gaps between slots, because a cron expression does not state its cycle."""
    days = [slot.at.toordinal() for slot in islice(timetable.possible.after(0), _SAMPLE)]
    gaps = [later - earlier for earlier, later in pairwise(days)]
    if not gaps or (mean := sum(gaps) / len(gaps)) > 200:
        return "year"
    if len(set(gaps)) == 1:
        return "day" if gaps[0] % 7 else "week"
    return "day" if mean < 2 else "week" if mean < 10 else "month"
