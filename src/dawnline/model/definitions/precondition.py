"""The dates and upstream outputs that a task requires, and comparisons such as `> 0`, `!= east` or just `east`."""

import operator
import re
from calendar import monthrange
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_date, tidy
from dawnline.model.dates.schedules import cron
from dawnline.model.dates.schedules.calendars import MonthDay, Weekday
from dawnline.model.dates.slots import Slot
from dawnline.model.fields import AnyCase, Model, OneOrMany, Text, checked_by, quote

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("", "=", "=="), operator.eq),
    **dict.fromkeys(("!=", "<>"), operator.ne),
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_WRITTEN = re.compile(r"\s*(?P<sign>[<>=!]*)\s*(?P<expected>.*?)\s*", re.DOTALL)
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
_CODE = re.compile(r"0[0-9]+")


def holds(comparison: str, value: str) -> bool:
    """Numbers compare as numbers, but a code such as 007 equals only itself. Other text has no order."""
    test, expected = _parse(comparison)
    sides, is_order = (value.strip(), expected), test not in (operator.eq, operator.ne)
    if all(map(_NUMBER.fullmatch, sides)) and (is_order or not any(map(_CODE.fullmatch, sides))):
        return test(*map(Decimal, sides))
    if all(times := [_as_time(each) for each in sides]):
        return test(*times)
    if is_order:
        kind = "number" if _NUMBER.fullmatch(expected) else "date"
        raise InputError(Message(f"definitions.compared_{kind}", value=quote(value), comparison=comparison.strip()))
    return test(*map(str.lower, sides)) if expected.lower() in ("true", "false") else test(*sides)


def _as_time(text: str) -> datetime | None:
    """Ignores the UTC offset, because a database gives its times in the workflow's zone."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    with suppress(InputError):
        return datetime.combine(parse_date(text), time())
    return None


def _parse(comparison: str) -> tuple[Callable[[Any, Any], bool], str]:
    match = _WRITTEN.fullmatch(comparison)
    assert match is not None
    if match["sign"] not in _OPERATORS:
        raise InputError(Message("definitions.not_a_comparison", sign=quote(match["sign"])))
    return _OPERATORS[match["sign"]], match["expected"]


def check_comparison(comparison: str) -> str:
    test, expected = _parse(comparison)
    if test not in (operator.eq, operator.ne) and not (_NUMBER.fullmatch(expected) or _as_time(expected)):
        raise InputError(Message("definitions.text_has_no_order", comparison=quote(comparison)))
    return comparison


def _check_constant(comparison: str) -> str:
    if "${" in comparison or "$[" in comparison:
        raise InputError(Message("definitions.comparison_not_filled", comparison=quote(comparison)))
    return check_comparison(comparison)


def _weekdays(text: str) -> frozenset[Weekday]:
    if any(term[:1].isdigit() for term in text.split(",")):
        raise InputError(Message("definitions.ambiguous_weekday", text=text))
    return cron.parse_weekdays(text, cron.UNIX_WEEKDAYS)


def _join_terms(value: object) -> object:
    text = ",".join(map(str, value)) if isinstance(value, list) else value
    return tidy(text).replace(" ", "") if isinstance(text, str) else text


_Comparison = Annotated[Text, AfterValidator(_check_constant)]
_Terms = Annotated[str, BeforeValidator(_join_terms, json_schema_input_type=int | str | list[int | str])]


class Precondition(Model):
    """Every key that is given must be met. Each key takes alternatives: a list, ranges and steps."""

    month: Annotated[_Terms, checked_by(cron.MONTHS.values)] | None = None
    """The months, such as [1, 7] or jan-mar."""
    day: Annotated[_Terms, checked_by(cron.parse_month_days)] | None = None
    """The days of the month, such as [1, 15, last]."""
    weekday: Annotated[_Terms, checked_by(_weekdays)] | None = None
    """The days of the week, such as mon-fri."""
    hour: Annotated[_Terms, checked_by(cron.HOURS.values)] | None = None
    """The hours of the slot, such as 8-18."""
    minute: Annotated[_Terms, checked_by(cron.MINUTES.values)] | None = None
    """The minutes of the slot, such as [0, 30]."""
    applies_to: Annotated[Literal["bizdate", "slot"], AnyCase] = Field(default="bizdate", alias="for")
    """The date that `month`, `day` and `weekday` test: the business date or the slot's date."""
    outputs: dict[str, Annotated[tuple[_Comparison, ...], OneOrMany, Field(min_length=1)]] = {}
    """The values that upstream outputs must have, such as `rows: "> 0"`. A list gives alternatives."""
    otherwise: Annotated[Literal["skip", "fail"], AnyCase] = "skip"
    """What happens if the precondition is not met: `skip` lets downstream tasks run, and `fail` blocks them."""

    @model_validator(mode="after")
    def _check_something(self) -> Self:
        if not (self.month or self.day or self.weekday or self.hour or self.minute or self.outputs):
            raise InputError(Message("definitions.precondition_empty"))
        return self

    def unmet(self, slot: Slot, outputs: Mapping[str, str]) -> str | None:
        """Returns why the precondition is not met, or None. Raises `InputError` if an output cannot be compared."""
        return next(self._reasons(slot, outputs), None)

    def _reasons(self, slot: Slot, outputs: Mapping[str, str]) -> Iterator[str]:
        day, time = slot.planned.date() if self.applies_to == "slot" else slot.bizdate, slot.at

        def wrong(field: str, expected: str) -> Message:
            whose = Message(f"definitions.date_of_{self.applies_to}")
            return Message(f"definitions.unmet_{field}", whose=whose, day=day, time=f"{time:%H:%M}", expected=expected)

        if self.month and day.month not in cron.MONTHS.values(self.month):
            yield wrong("month", self.month)
        if self.day and day.day not in _days(cron.parse_month_days(self.day), day):
            yield wrong("day", self.day)
        if self.weekday and day.day not in _days(_weekdays(self.weekday), day):
            yield wrong("weekday", self.weekday)
        if self.hour and time.hour not in cron.HOURS.values(self.hour):
            yield wrong("hour", self.hour)
        if self.minute and time.minute not in cron.MINUTES.values(self.minute):
            yield wrong("minute", self.minute)
        for name, alternatives in self.outputs.items():
            if (value := outputs.get(name)) is None:
                yield Message("definitions.output_missing", name=name)
            elif not any(holds(each, value) for each in alternatives):
                yield Message("definitions.output_differs", name=name, value=quote(value), expected=alternatives)


def _days(terms: Iterable[MonthDay | Weekday], within: date) -> Collection[int]:
    return {day for term in terms for day in term.select(*monthrange(within.year, within.month))}
