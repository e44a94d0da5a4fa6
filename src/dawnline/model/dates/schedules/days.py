"""The days on which a schedule fires."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from calendar import SATURDAY, SUNDAY, monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

from dawnline.model.dates.wall_clock import FIRST_DATE, LAST_DATE, to_date, to_day

LAST = -1

# A century of margin, since the earliest period starts at the firing before it, and 40 years can pass between two.
_YEARS = range(FIRST_DATE.year - 100, LAST_DATE.year + 1)


class MonthDay(NamedTuple):
    number: int
    """From the month's end if negative: -1 is its last day."""
    nearest_weekday: bool = False
    """Move off a weekend to the nearest weekday of the same month."""

    def select(self, first_weekday: int, length: int) -> Iterable[int]:
        day = self.number if self.number > 0 else length + 1 + self.number
        if not 1 <= day <= length:
            return ()
        weekday = (first_weekday + day - 1) % 7
        if self.nearest_weekday and weekday == SATURDAY:
            day += -1 if day > 1 else 2
        elif self.nearest_weekday and weekday == SUNDAY:
            day += 1 if day < length else -2
        return (day,)


class Weekday(NamedTuple):
    number: int
    """Monday is 0."""
    nth: int | None = None
    """Only the month's first to fifth, or its `LAST`."""

    def select(self, first_weekday: int, length: int) -> Iterable[int]:
        days = range(1 + (self.number - first_weekday) % 7, length + 1, 7)
        if self.nth is None:
            return days
        return days[-1:] if self.nth == LAST else days[self.nth - 1 : self.nth]


class Days(ABC):
    """A set of days, computed one year at a time. Equal sets share a cache, so subclasses compare by value."""

    @cached_property
    def years(self) -> range:
        """The range of years that contains all the days."""
        return _YEARS

    @abstractmethod
    def of_year(self, year: int) -> Iterable[int]: ...

    def since(self, day: int) -> Iterator[int]:
        """That day and later ones, ascending."""
        years = self.years
        for year in range(max(to_date(day).year, years.start), years.stop):
            days = _sorted_year(self, year)
            for index in range(bisect_left(days, day), len(days)):
                yield days[index]

    def until(self, day: int) -> Iterator[int]:
        """That day and earlier ones, descending."""
        years = self.years
        for year in reversed(range(years.start, min(to_date(day).year + 1, years.stop))):
            days = _sorted_year(self, year)
            for index in reversed(range(bisect_right(days, day))):
                yield days[index]


@lru_cache(maxsize=1024)
def _sorted_year(days: Days, year: int) -> list[int]:
    return sorted(days.of_year(year))


@dataclass(frozen=True)
class EveryNthDay(Days):
    step: int = 1
    through: int = 0
    """Any one of the days."""

    def of_year(self, year: int) -> Iterable[int]:
        first = to_day(date(year, 1, 1))
        return range(first + (self.through - first) % self.step, to_day(date(year + 1, 1, 1)), self.step)


@dataclass(frozen=True)
class Anniversaries(Days):
    dates: frozenset[tuple[int, int]]
    """Pairs of month and day."""

    def of_year(self, year: int) -> Iterable[int]:
        return (to_day(date(year, month, day)) for month, day in self.dates if day <= monthrange(year, month)[1])


@dataclass(frozen=True)
class CronDays(Days):
    month_days: frozenset[MonthDay] = frozenset(MonthDay(number) for number in range(1, 32))
    weekdays: frozenset[Weekday] = frozenset(Weekday(number) for number in range(7))
    either: bool = False
    """A day need only be among the month days or the weekdays, not both."""
    months: frozenset[int] = frozenset(range(1, 13))
    years_left_out: frozenset[int] = frozenset()

    def of_year(self, year: int) -> Iterable[int]:
        if year in self.years_left_out:
            return
        for month in self.months:
            shape = monthrange(year, month)
            by_number = {day for term in self.month_days for day in term.select(*shape)}
            by_weekday = {day for term in self.weekdays for day in term.select(*shape)}
            eve = to_day(date(year, month, 1)) - 1
            yield from (eve + day for day in (by_number | by_weekday if self.either else by_number & by_weekday))
