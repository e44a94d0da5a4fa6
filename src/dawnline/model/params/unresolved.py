"""Finds what looks like a date macro or a parameter in a value or an argument, and would be passed on as text."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dawnline.errors import did_you_mean
from dawnline.model.dates.macros.builtin_names import BARE_NAMES, SYSTEM_NAMES
from dawnline.model.dates.macros.expansion import Reference, find_references
from dawnline.model.dates.macros.expressions import FUNCTION_NAMES

Unfilled = tuple[int, str]
"""An offset in a text, and the message about what stands there."""

_FUNCTION = re.compile(r"(\w+) *\(")
_BRACED_NAME = re.compile(r"\$\{[\w.]+\}")
_TEMPLATE = re.compile(r"\{\{ *(?:params\.)?(?P<name>[\w.]+)[^{}\n]{0,120}\}\}")
_AIRFLOW_DATES = re.compile(r"(\w+_)?[dt]s(_nodash)?|(logical|execution)_date.*|data_interval_.*|macros\..*")


class JinjaField(NamedTuple):
    """Such as `{{ ds }}`, which Airflow would fill in."""

    start: int
    text: str
    name: str
    """The parameter or system name to use in its place."""

    def refusal(self, place: str, spelling: str, literal: str | None = None) -> Unfilled:
        remedy = f"write {spelling % self.name}" + (f", or {literal} for the text itself" if literal else "")
        return self.start, f"{self.text} is not filled in, as {place} is not a Jinja template; {remedy}"


def jinja_fields(text: str, declared: Collection[str]) -> Iterator[JinjaField]:
    for match in _TEMPLATE.finditer(text):
        if match["name"] in declared or match["name"] in SYSTEM_NAMES:
            yield JinjaField(match.start(), match[0], match["name"])
        elif _AIRFLOW_DATES.fullmatch(match["name"]):
            yield JinjaField(match.start(), match[0], "bizdate_iso")


def unfilled_in_value(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    for each in find_references(text, declared):
        if each.is_escaped or each.is_filled_in_values:
            continue
        if each.name and each.name in declared:
            yield each.start, uses_parameter(each.name, each.text)
        else:
            yield each.start, not_filled(each, "a value", "${%s}")


def uses_parameter(name: str, written: str) -> str:
    remedy = f"put ${{{name}}} in the task's own text instead, or write ${written} for the text itself"
    return f"a value cannot use another parameter; {remedy}"


def unfilled_in_argument(text: str, declared: Collection[str]) -> Iterator[Unfilled]:
    """An unknown `${name}` is left to the check of names."""
    for each in find_references(text, declared):
        is_variable = each.form == "bare" and each.name is not None and each.name.isascii()
        if not (each.is_escaped or each.is_filled_in_values or is_variable or _BRACED_NAME.fullmatch(each.text)):
            yield each.start, not_filled(each, "this setting", "${%s}")


def not_filled(reference: Reference, place: str, spelling: str, literal: str | None = None) -> str:
    """`spelling` is how that place reads a name, with `%s` for it. `literal` is how it keeps this text."""
    as_text = f"{literal or '$' + reference.text} for the text itself"
    name = reference.name or next((each for each in BARE_NAMES if reference.body.lower().startswith(each)), None)
    if name:
        return f"{reference.text} would stay as text in {place}; write {spelling % name} for the value, or {as_text}"
    if reference.form == "square":
        unknown = (called for called in _FUNCTION.findall(reference.body) if called.lower() not in FUNCTION_NAMES)
        hint = did_you_mean(next(unknown, ""), FUNCTION_NAMES)
        remedy = f"{hint} Or write" if hint else "; write one such as $[yyyy-MM-dd-1] or $[this_day(d)], or"
        return f"{reference.text} is not a date macro{remedy} {as_text}"
    return (
        f"{reference.text} would stay as text in {place}; write a date macro in square brackets with nothing but a "
        f"format and numbers, such as $[yyyy-MM-dd-1], or {as_text}"
    )
