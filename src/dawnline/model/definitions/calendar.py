"""A workflow's `calendar`: which days are working days, and which of an instance's days has to be one."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.model.dates.schedules.calendars import OnDayOff, WorkingDays, parse_country
from dawnline.model.dates.schedules.syntax import parse_weekend
from dawnline.model.dates.wall_clock import FIRST_DATE, LAST_DATE
from dawnline.model.fields import AnyCase, Date, Model, OneOrMany


def _check_weekend(names: tuple[str, ...]) -> tuple[str, ...]:
    parse_weekend(names)
    return names


def _listed_years(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


_Year = Annotated[int, Field(ge=FIRST_DATE.year, le=LAST_DATE.year)]


class Calendar(Model):
    name: Annotated[str, AfterValidator(parse_country)] | None = None
    """A country, or a part of one, whose public holidays it has: CN, US, US-CA."""
    applies_to: Annotated[Literal["bizdate", "slot"], AnyCase] = Field(default="bizdate", alias="for")
    """Keep the instances whose business date is a working day, or those that fire on one."""
    on_day_off: Annotated[OnDayOff, AnyCase] | None = None
    """For a schedule rarer than daily: fire on the next working day, on the previous one, or skip the slot."""
    holidays: Annotated[tuple[Date, ...], OneOrMany] = ()
    """Days off of your own."""
    workdays: Annotated[tuple[Date, ...], OneOrMany] = ()
    """Days that are worked although they fall on a weekend or a public holiday."""
    weekend: Annotated[tuple[str, ...], OneOrMany, AfterValidator(_check_weekend)] | None = None
    """The days off in every week. Default: the country's, or else sat and sun."""
    years: Annotated[tuple[_Year, ...], BeforeValidator(_listed_years, json_schema_input_type=int | list[int])] = ()
    """Years for which you vouch that the calendar is complete."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if both := set(self.holidays).intersection(self.workdays):
            raise InputError(f'{min(both)} is in both "holidays" and "workdays"; remove it from one')
        if not (self.name or self.holidays or self.workdays or self.years):
            raise InputError('the calendar knows no year; give it a "name" such as CN, or your "holidays" or "years"')
        return self

    def working_days(self) -> WorkingDays:
        # One company holiday on top of a country's says nothing of whether the rest of that year is known.
        dated = () if self.name else (day.year for day in self.holidays + self.workdays)
        return WorkingDays(
            country=self.name,
            by_slot=self.applies_to == "slot",
            holidays=frozenset(self.holidays),
            workdays=frozenset(self.workdays),
            weekend=None if self.weekend is None else parse_weekend(self.weekend),
            vouched=frozenset(self.years or dated),
            on_day_off=self.on_day_off,
        )


def _written(value: object) -> object:
    if isinstance(value, str):
        return {"name": parse_country(value)}  # here, so that a mistake is not blamed on a key that nobody wrote
    if isinstance(value, list):
        raise InputError("a workflow has one calendar; write a country such as CN, or {holidays: [2026-01-01]}")
    return value


WrittenCalendar = Annotated[Calendar, BeforeValidator(_written, json_schema_input_type=str | Calendar)]
"""A calendar, or just its country."""
