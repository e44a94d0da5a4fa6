"""The dates and upstream outputs that a task requires, and comparisons such as `> 0`, `!= east` or just `east`."""

import operator
import re
from calendar import monthrange
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date, tidy
from dawnline.model.dates.schedules import cron
from dawnline.model.dates.schedules.days import MonthDay, Weekday
from dawnline.model.dates.slots import Slot
from dawnline.model.fields import AnyCase, Model, OneOrMany, Text, quote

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
_TRUTHS = ("true", "false")


def holds(comparison: str, value: str) -> bool:
    """Numbers compare as numbers, but a code such as 007 equals only itself. Other text has no order."""
    test, expected = _parse(comparison)
    sides, is_order = (value.strip(), expected), test not in (operator.eq, operator.ne)
    if all(map(_NUMBER.fullmatch, sides)) and (is_order or not any(map(_CODE.fullmatch, sides))):
        return test(*map(Decimal, sides))
    if all(moments := [_moment(each) for each in sides]):
        return test(*moments)
    if is_order:
        kind = "number" if _NUMBER.fullmatch(expected) else "date"
        raise InputError(f"{quote(value)} is not a {kind}, so it cannot be {comparison.strip()}")
    return test(*map(str.lower, sides)) if expected.lower() in _TRUTHS else test(*sides)


def _moment(text: str) -> datetime | None:
    """As its clock showed it. A database gives its times in the workflow's zone."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    with suppress(InputError):
        return datetime.combine(parse_date(text), time())
    return None


def _parse(comparison: str) -> tuple[Callable[[Any, Any], bool], str]:
    match = _WRITTEN.fullmatch(comparison)
    assert match is not None
    if match["sign"] not in _OPERATORS:
        raise InputError(f'{quote(match["sign"])} is no comparison; use =, !=, >, >=, < or <=, as in "> 0"')
    return _OPERATORS[match["sign"]], match["expected"]


def check_comparison(comparison: str) -> str:
    test, expected = _parse(comparison)
    if test not in (operator.eq, operator.ne) and not (_NUMBER.fullmatch(expected) or _moment(expected)):
        raise InputError(f"{quote(comparison)} needs a number or a date, as other text has no order")
    return comparison


def _constant(comparison: str) -> str:
    if "${" in comparison or "$[" in comparison:
        raise InputError(f"{quote(comparison)} would be compared as it is written; have a task give true or false")
    return check_comparison(comparison)


Comparison = Annotated[Text, AfterValidator(_constant)]


def _weekdays(text: str) -> frozenset[Weekday]:
    if any(term[:1].isdigit() for term in text.split(",")):
        raise InputError(f'weekday "{text}" is ambiguous, as weeks begin on different days; use names such as mon-fri')
    return cron.parse_weekdays(text, cron.UNIX_WEEKDAYS)


def _joined(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def _checked(parse: Callable[[str], object], text: str) -> str:
    parse(text := tidy(text).replace(" ", ""))
    return text


_Terms = Annotated[str, BeforeValidator(_joined, json_schema_input_type=int | str | list[int | str])]


class Precondition(Model):
    """All that is given must hold. Each key takes alternatives: a list, ranges and steps."""

    month: Annotated[_Terms, AfterValidator(partial(_checked, cron.MONTHS.values))] | None = None
    day: Annotated[_Terms, AfterValidator(partial(_checked, cron.parse_month_days))] | None = None
    """Of the month, such as [1, 15, last]."""
    weekday: Annotated[_Terms, AfterValidator(partial(_checked, _weekdays))] | None = None
    """Such as mon-fri."""
    hour: Annotated[_Terms, AfterValidator(partial(_checked, cron.HOURS.values))] | None = None
    """Of the slot, as is the minute."""
    minute: Annotated[_Terms, AfterValidator(partial(_checked, cron.MINUTES.values))] | None = None
    applies_to: Annotated[Literal["bizdate", "slot"], AnyCase] = Field(default="bizdate", alias="for")
    """Whose month, day and weekday are meant."""
    outputs: dict[str, Annotated[tuple[Comparison, ...], OneOrMany, Field(min_length=1)]] = {}
    """What outputs from upstream must be, such as `rows: "> 0"`. A list gives alternatives."""
    otherwise: Annotated[Literal["skip", "fail"], AnyCase] = "skip"
    """`skip` lets what follows run; `fail` blocks it."""

    @model_validator(mode="after")
    def _check_something(self) -> Self:
        if not (self.month or self.day or self.weekday or self.hour or self.minute or self.outputs):
            raise InputError('it requires nothing; give "month", "day", "weekday", "hour", "minute" or "outputs"')
        return self

    def unmet(self, slot: Slot, outputs: Mapping[str, str]) -> str | None:
        """Why it does not hold. Raises `InputError` for an output that cannot be compared."""
        return next(self._times_unmet(slot), None) or next(self._outputs_unmet(outputs), None)

    def _times_unmet(self, slot: Slot) -> Iterator[str]:
        day, whose = (slot.planned.date(), "slot") if self.applies_to == "slot" else (slot.bizdate, "business date")
        if self.month and day.month not in cron.MONTHS.values(self.month):
            yield f"the month of the {whose}, {day}, is not {self.month}"
        if self.day and day.day not in _days(cron.parse_month_days(self.day), day):
            yield f"the day of the {whose}, {day}, is not {self.day}"
        if self.weekday and day.day not in _days(_weekdays(self.weekday), day):
            yield f"the weekday of the {whose}, {day}, is not {self.weekday}"
        if self.hour and slot.at.hour not in cron.HOURS.values(self.hour):
            yield f"the hour of the slot, {slot.at:%H:%M}, is not {self.hour}"
        if self.minute and slot.at.minute not in cron.MINUTES.values(self.minute):
            yield f"the minute of the slot, {slot.at:%H:%M}, is not {self.minute}"

    def _outputs_unmet(self, outputs: Mapping[str, str]) -> Iterator[str]:
        for name, alternatives in self.outputs.items():
            if name not in outputs:
                yield f'the output "{name}" was not given'
            elif not any(holds(each, outputs[name]) for each in alternatives):
                yield f'the output "{name}" is {quote(outputs[name])}, not {" or ".join(alternatives)}'


def _days(terms: Iterable[MonthDay | Weekday], within: date) -> Collection[int]:
    return {day for term in terms for day in term.select(*monthrange(within.year, within.month))}
