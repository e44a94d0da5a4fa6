"""Working days, and the years for which they are known.

Public holidays come from the `holidays` package. It is imported late, because most projects have no calendar.
"""

import warnings
from calendar import SATURDAY, SUNDAY
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Literal, NamedTuple

from dawnline.errors import InputError, did_you_mean
from dawnline.model.dates.parsing import tidy
from dawnline.model.dates.schedules.days import CronDays, Days
from dawnline.model.dates.wall_clock import dates_of, to_day

if TYPE_CHECKING:
    from holidays import HolidayBase

_BY_DECREE = frozenset({"BY", "CN", "HU", "RU", "VN"})
"""These move days off by a decree for each year. The package answers for other years too, as if nothing moved."""

_WEEKEND = frozenset({SATURDAY, SUNDAY})

OnDayOff = Literal["next", "previous", "skip"]


class CountryYear(NamedTuple):
    holidays: frozenset[date]
    weekends: frozenset[date]
    make_up_days: frozenset[date]


@lru_cache(maxsize=256)
def parse_country(text: str) -> str:
    """The ISO spelling of a country or of a part of one: CN, US-CA."""
    from holidays.registry import COUNTRIES

    codes = {name.upper(): names[1] for names in COUNTRIES.values() for name in names}
    country, dash, part = tidy(text).upper().replace(" ", "").replace("_", "-").partition("-")
    if country not in codes:
        hint = did_you_mean(country, codes) if len(country) > 3 else ""
        raise InputError(f'there is no calendar "{text:.60}"{hint or "; use a country code such as CN, US or US-CA"}')
    code = codes[country]
    if not dash:
        return code
    parts = {name.upper().replace(" ", ""): name for name in _library(code).subdivisions}
    if part not in parts:
        choice = f", or one of its parts: {', '.join(parts.values())}" if parts else ""
        raise InputError(f'there is no calendar "{text:.60}"; use {code}{choice}')
    return f"{code}-{parts[part]}"


@lru_cache(maxsize=256)
def covered_years(country: str) -> range:
    """The years outside which the package has nothing to go by."""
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
def country_year(country: str, year: int) -> CountryYear:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # A day that is moved across New Year is listed under the year of its holiday.
        library = _library(country, year - 1, year, year + 1)
    weekends = frozenset(filter(library.is_weekend, dates_of(year)))
    return CountryYear(frozenset(library), weekends, frozenset(library.weekend_workdays))


def _library(country: str, *years: int) -> "HolidayBase":
    from holidays import country_holidays

    code, _, part = country.partition("-")
    return country_holidays(code, subdiv=part or None, years=years, language="en_US")


@dataclass(frozen=True)
class WorkingDays:
    """A calendar. The user's dates come first, then the country's, then the weekend."""

    country: str | None = None
    by_slot: bool = False
    """An instance is kept for the day on which it fires, not for its business date."""
    holidays: frozenset[date] = frozenset()
    workdays: frozenset[date] = frozenset()
    weekend: frozenset[int] | None = None
    """Monday is 0. None leaves it to the country."""
    vouched: frozenset[int] = frozenset()
    """Years that are known on the user's word."""
    on_day_off: OnDayOff | None = None
    """For a schedule that is rarer than daily. None skips, but for a schedule that names working days."""

    @property
    def moves_slots(self) -> bool:
        return self.on_day_off in ("next", "previous")

    @property
    def span(self) -> range:
        """No year outside these is known."""
        years = self.vouched.union(covered_years(self.country) if self.country else ())
        return range(min(years), max(years) + 1)

    def knows(self, year: int) -> bool:
        return year in self.vouched or (self.country is not None and is_settled(self.country, year))

    def worked_in(self, year: int) -> list[date]:
        """The working days of a year that it knows, ascending."""
        dates = dates_of(year)
        weekend = _WEEKEND if self.weekend is None else self.weekend
        off = frozenset(day for day in dates if day.weekday() in weekend)
        if self.country:
            public = country_year(self.country, year)
            off = ((public.weekends if self.weekend is None else off) | public.holidays) - public.make_up_days
        off = (off | self.holidays) - self.workdays
        return [day for day in dates if day not in off]

    def why_unknown(self, year: int) -> str:
        remedy = f'list that year\'s "holidays" and "workdays" under "calendar" and add {year} to its "years"'
        if self.country is None:
            return f"the calendar does not know the working days of {year}; {remedy}"
        return (
            f"calendar {self.country} does not know the working days of {year}; "
            f'upgrade the "holidays" package once they are announced, or {remedy}'
        )


@dataclass(frozen=True)
class KeptDays(Days):
    """A calendar's working days."""

    calendar: WorkingDays
    days_off_too: bool = False
    unknown_too: bool = True
    """With every day of the years that it does not know."""

    @cached_property
    def years(self) -> range:
        return super().years if self.unknown_too else self.calendar.span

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
    """Each month's first or last working day, beside days by number. In an unknown year any day may be one."""

    calendar: WorkingDays
    places: frozenset[int]
    """Among a month's working days: 0 is the first, and -1 the last."""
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
