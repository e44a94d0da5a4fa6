"""Sets of days: those of a schedule's rule, and a calendar's working days with the years that it knows.

Public holidays come from the `holidays` package. It is imported late, because most projects have no calendar.
"""

import warnings
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from calendar import SATURDAY, SUNDAY, monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Literal, NamedTuple

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.parsing import tidy
from dawnline.model.dates.wall_clock import FIRST_DATE, LAST_DATE, dates_of, to_date, to_day

LAST = -1

# A century of margin, since the earliest period starts at the firing before it, and 40 years can pass between two.
_YEARS = range(FIRST_DATE.year - 100, LAST_DATE.year + 1)

if TYPE_CHECKING:
    from holidays import HolidayBase

_BY_DECREE = frozenset({"BY", "CN", "HU", "RU", "VN"})
"""These countries announce moved days off each year. For other years the package answers as if no day moved."""


OnDayOff = Literal["next", "previous", "skip"]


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


@lru_cache(maxsize=256)
def parse_country(text: str) -> str:
    """Returns the ISO code of a country or subdivision, such as CN or US-CA."""
    from holidays.registry import COUNTRIES

    codes = {name.upper(): names[1] for names in COUNTRIES.values() for name in names}
    country, dash, part = tidy(text).upper().replace(" ", "").replace("_", "-").partition("-")
    if country not in codes:
        hint = did_you_mean(country, codes) if len(country) > 3 else ""
        raise InputError(Message("schedules.no_calendar", text=text, hint=hint or Message("schedules.use_country")))
    code = codes[country]
    if not dash:
        return code
    parts = {name.upper().replace(" ", ""): name for name in _library(code).subdivisions}
    if part not in parts:
        choice = Message("schedules.or_subdivision", parts=list(parts.values())) if parts else ""
        raise InputError(Message("schedules.no_subdivision", text=text, country=code, choice=choice))
    return f"{code}-{parts[part]}"


@lru_cache(maxsize=256)
def covered_years(country: str) -> range:
    """Returns the years for which the package has data."""
    library = _library(country)
    years = range(library.start_year, library.end_year + 1)
    if library.country not in _BY_DECREE:
        return years
    decreed = _library(country, *years).weekend_workdays
    return range(min(decreed).year, max(decreed).year + 1)


@lru_cache(maxsize=8192)
def is_settled(country: str, year: int) -> bool:
    """Whether the package has the year as it was announced, with no date missing or estimated."""
    if year not in covered_years(country):
        return False
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as gaps:
        names = _library(country, year).values()
    return not gaps and not any("estimated" in name for name in names)


@lru_cache(maxsize=256)
def _country_days_off(country: str, year: int, weekend_days: frozenset[date] | None) -> frozenset[date]:
    """Returns weekends and public holidays, without make-up working days. None means the country's own weekend."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # A day that is moved across New Year is listed under the year of its holiday.
        library = _library(country, year - 1, year, year + 1)
    if weekend_days is None:
        weekend_days = frozenset(filter(library.is_weekend, dates_of(year)))
    return weekend_days.union(library) - library.weekend_workdays


def _library(country: str, *years: int) -> "HolidayBase":
    from holidays import country_holidays

    code, _, part = country.partition("-")
    return country_holidays(code, subdiv=part or None, years=years, language="en_US")


@dataclass(frozen=True)
class WorkingDays:
    """A calendar. The user's dates come first, then the country's, then the weekend."""

    country: str | None = None
    by_slot: bool = False
    """Whether an instance is kept by the day on which it fires, not by its business date."""
    holidays: frozenset[date] = frozenset()
    workdays: frozenset[date] = frozenset()
    weekend: frozenset[int] | None = None
    """Monday is 0. None means the country's weekend."""
    declared_years: frozenset[int] = frozenset()
    """The years that the user declares complete."""
    on_day_off: OnDayOff | None = None
    """For a schedule rarer than daily. None skips the slot, unless the schedule names working days."""

    def knows(self, year: int) -> bool:
        return year in self.declared_years or (self.country is not None and is_settled(self.country, year))

    def worked_in(self, year: int) -> list[date]:
        """Lists the working days of a known year, ascending."""
        dates = dates_of(year)
        weekend = (SATURDAY, SUNDAY) if self.weekend is None else self.weekend
        off = frozenset(day for day in dates if day.weekday() in weekend)
        if self.country:
            off = _country_days_off(self.country, year, None if self.weekend is None else off)
        off = (off | self.holidays) - self.workdays
        return [day for day in dates if day not in off]

    def why_unknown(self, year: int) -> Message:
        code = "schedules.unknown_country_year" if self.country else "schedules.unknown_year"
        return Message(code, country=self.country, year=year)


@dataclass(frozen=True)
class KeptDays(Days):
    """A calendar's working days."""

    calendar: WorkingDays
    days_off_too: bool = False
    unknown_too: bool = True
    """Also include every day of the years that the calendar does not know."""

    @cached_property
    def years(self) -> range:
        if self.unknown_too:
            return super().years
        known = self.calendar.declared_years.union(covered_years(country) if (country := self.calendar.country) else ())
        return range(min(known), max(known) + 1)

    def of_year(self, year: int) -> Iterable[int]:
        if not self.calendar.knows(year):
            return map(to_day, dates_of(year)) if self.unknown_too else ()
        return map(to_day, dates_of(year) if self.days_off_too else self.calendar.worked_in(year))


@dataclass(frozen=True)
class MovedDays(Days):
    """A schedule's days, each moved off a day off to the next working day or to the one before."""

    planned: Days
    calendar: WorkingDays

    @property
    def is_forward(self) -> bool:
        return self.calendar.on_day_off == "next"

    def of_year(self, year: int) -> Iterable[int]:
        whole = range(to_day(date(year, 1, 1)), to_day(date(year + 1, 1, 1)))
        first = self.first_moving_to(whole.start) if self.is_forward else whole.start
        moved = set(takewhile(lambda day: day < whole.stop, map(self.moved, self.planned.since(first))))
        if self.is_forward or self.calendar.knows(year) or not moved:
            return moved.intersection(whole)
        # A period ends on the day that it moves back to, and in an unknown year that may be any day.
        return range(whole.start, max(moved) + 1) if self.calendar.knows(year + 1) else whole

    def moved(self, day: int) -> int:
        return next(self._working.since(day) if self.is_forward else self._working.until(day), day)

    def first_moving_to(self, day: int) -> int:
        """The earliest day that moves forward to this day or to a later one."""
        return next(self._working.until(day - 1), day - 1) + 1

    @cached_property
    def _working(self) -> Days:
        return KeptDays(self.calendar)


@dataclass(frozen=True)
class WorkingMonthDays(Days):
    """Each month's first or last working day, plus numbered days. In an unknown year, any day may be included."""

    calendar: WorkingDays
    places: frozenset[int]
    """Indexes into a month's working days: 0 is the first, and -1 the last."""
    numbered: CronDays

    def of_year(self, year: int) -> Iterable[int]:
        days = set(self.numbered.of_year(year))
        if self.calendar.knows(year):
            return days.union(self._placed(self.calendar.worked_in(year)))
        dates = dates_of(year)
        # The first known period starts at the last of these days, and must not be cut from a month to a day or two.
        last = max(days.union(self._placed(dates))) if self.calendar.knows(year + 1) else to_day(dates[-1])
        return range(to_day(dates[0]), last + 1)

    def _placed(self, dates: list[date]) -> list[int]:
        months = (list(month) for _, month in groupby(dates, lambda day: day.month))
        return [to_day(month[place]) for month in months for place in self.places]
