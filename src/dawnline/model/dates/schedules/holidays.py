"""Countries' days off, from the `holidays` package. It is imported late, as most projects have no calendar."""

import warnings
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from dawnline.errors import InputError, did_you_mean
from dawnline.model.dates.parsing import tidy
from dawnline.model.dates.wall_clock import dates_of

if TYPE_CHECKING:
    from holidays import HolidayBase

_BY_DECREE = frozenset({"BY", "CN", "HU", "RU", "VN"})
"""These move days off by a decree for each year. The package answers for other years too, as if nothing moved."""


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
