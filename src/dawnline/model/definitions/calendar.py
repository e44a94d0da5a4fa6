"""A workflow's `calendar`: which days are working days, and which of an instance's days has to be one."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import OnDayOff, WorkingDays, parse_country
from dawnline.model.dates.schedules.syntax import parse_weekend
from dawnline.model.dates.wall_clock import FIRST_DATE, LAST_DATE
from dawnline.model.fields import AnyCase, Date, Model, OneOrMany, checked_by, one_or_many

_Year = Annotated[int, Field(ge=FIRST_DATE.year, le=LAST_DATE.year)]


class Calendar(Model):
    name: Annotated[str, AfterValidator(parse_country)] | None = None
    """The country or subdivision whose public holidays are used, such as CN, US or US-CA."""
    applies_to: Annotated[Literal["bizdate", "slot"], AnyCase] = Field(default="bizdate", alias="for")
    """Keep the instances whose business date is a working day, or those that fire on one."""
    on_day_off: Annotated[OnDayOff, AnyCase] | None = None
    """For a schedule rarer than daily: fire on the next working day, on the previous one, or skip the slot."""
    holidays: Annotated[tuple[Date, ...], OneOrMany] = ()
    """Your own days off."""
    workdays: Annotated[tuple[Date, ...], OneOrMany] = ()
    """Working days that fall on a weekend or a public holiday."""
    weekend: Annotated[tuple[str, ...], OneOrMany, checked_by(parse_weekend)] | None = None
    """The days off in every week. Default: the country's, or else sat and sun."""
    years: Annotated[tuple[_Year, ...], one_or_many(str | int, int | list[int])] = ()
    """The years for which you confirm that the calendar is complete."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if both := set(self.holidays).intersection(self.workdays):
            raise InputError(Message("definitions.holiday_and_workday", day=min(both)))
        if not (self.name or self.holidays or self.workdays or self.years):
            raise InputError(Message("definitions.calendar_empty"))
        return self

    def working_days(self) -> WorkingDays:
        # With a country, a company holiday does not mean that the rest of its year is known.
        dated = () if self.name else (day.year for day in self.holidays + self.workdays)
        return WorkingDays(
            country=self.name,
            by_slot=self.applies_to == "slot",
            holidays=frozenset(self.holidays),
            workdays=frozenset(self.workdays),
            weekend=None if self.weekend is None else parse_weekend(self.weekend),
            declared_years=frozenset(self.years or dated),
            on_day_off=self.on_day_off,
        )


def _read_calendar(value: object) -> object:
    if isinstance(value, str):
        return {"name": parse_country(value)}  # Parsed here, so that an error does not point at an unwritten key.
    if isinstance(value, list):
        raise InputError(Message("definitions.one_calendar"))
    return value


WrittenCalendar = Annotated[Calendar, BeforeValidator(_read_calendar, json_schema_input_type=str | Calendar)]
