"""The dates and upstream outputs that a task requires."""

from calendar import monthrange
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.model.dates.parsing import tidy
from dawnline.model.dates.schedules import cron
from dawnline.model.dates.schedules.days import MonthDay, Weekday
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.comparison import Comparison, holds
from dawnline.model.fields import AnyCase, Model, OneOrMany, quote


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
