"""What a value is expected to be, written as `> 0`, `!= east` or just `east`."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date
from dawnline.model.fields import Text, quote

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
