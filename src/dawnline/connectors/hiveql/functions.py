"""Building blocks for the rules that translate Hive's and Spark's functions."""

import re
from collections.abc import Callable, Mapping

from dawnline.errors import InputError
from dawnline.messages import Message

Rule = str | Callable[..., str]
"""Gives the target's SQL for a call from the SQL of its arguments. It is a format string or a function."""
Overloads = dict[int | None, Rule]
"""One function's rules by number of arguments. None stands for any number."""
Rules = dict[str, Overloads]

STRING = re.compile(r"'([^']|'')*'")
TRUNC_UNITS = {
    **dict.fromkeys(("'YEAR'", "'YYYY'", "'YY'"), "year"),
    **dict.fromkeys(("'QUARTER'", "'Q'"), "quarter"),
    **dict.fromkeys(("'MONTH'", "'MON'", "'MM'"), "month"),
    "'WEEK'": "week",
}
SUBSTR_START = "CASE WHEN ({1}) = 0 THEN 1 ELSE {1} END"
SUBSTR_LENGTH = "CASE WHEN ({2}) < 0 THEN 0 ELSE {2} END"
_DATE_FIELDS = ("yyyy", "MM", "dd", "HH", "mm", "ss")
_FULL_PATTERN = "'yyyy-MM-dd HH:mm:ss'"


def apply_rule(rule: Rule, *arguments: str) -> str:
    return rule.format(*arguments) if isinstance(rule, str) else rule(*arguments)


def plain_call(function: str) -> Callable[..., str]:
    return lambda *values: f"{function}({', '.join(values)})"


def common_rules(dialect: str, remainder: Callable[[str, str], str] = "mod({}, nullif({}, 0))".format) -> Rules:
    """Returns the rules whose SQL is the same on every database."""
    rest = remainder("{0}", "{1}")
    raised = remainder(f"{rest} + ({{1}})", "{1}")
    return {
        "MOD": {2: rest},
        "ISNOTNULL": {1: "(({0}) IS NOT NULL)"},
        "ISNULL": {1: "(({0}) IS NULL)"},
        "PMOD": {2: raised if dialect == "hive" else f"CASE WHEN {rest} < 0 THEN {raised} ELSE {rest} END"},
    }


def add_months(dialect: str, date: str, moved: str, last_day: Callable[[str], str]) -> Overloads:
    """In Hive, the last day of a month moves to the last day of the other month."""
    kept = f"CASE WHEN {date} = {last_day(date)} THEN {last_day(moved)} ELSE {moved} END"
    return {2: kept if dialect == "hive" else moved}


def empty_before_start(substr: Overloads, length: str) -> Overloads:
    """Adapts SUBSTR to Hive, which gives '' for a position before the start. Spark gives the part inside the text."""

    def call(text: str, start: str, *rest: str) -> str:
        sql = apply_rule(substr[2 + len(rest)], text, start, *rest)
        return sql if start.isdigit() else f"CASE WHEN {length.format(text)} + ({start}) < 0 THEN '' ELSE {sql} END"

    return dict.fromkeys(substr, call)


def convert_group_references(replacement: str, whole: str = "0") -> str:
    """Converts a regexp replacement from Java's form (`$1`, backslash escapes) to the form `\\1`."""

    def convert(match: re.Match[str]) -> str:
        return f"\\{match[1].replace('0', whole)}" if match[1] else match[2] or match[0]

    return re.sub(r"\$(\d)|\\([^\\])|\\\\", convert, replacement)


def null_if_any_null(function: str) -> Rule:
    def call(*values: str) -> str:
        any_null = " OR ".join(f"({value}) IS NULL" for value in values)
        return f"CASE WHEN {any_null} THEN NULL ELSE {function}({', '.join(values)}) END"

    return call


def greatest_least_rules(dialect: str, greatest: str, least: str) -> Rules:
    """The named functions give NULL if any value is NULL, as Hive does. Spark ignores a NULL."""

    def skipping(function: str) -> Rule:
        return lambda *values: plain_call(function)(*(plain_call("coalesce")(each, *values) for each in values))

    rule = plain_call if dialect == "hive" else skipping
    return {"GREATEST": {None: rule(greatest)}, "LEAST": {None: rule(least)}}


def date_pattern_rule(template: str, *fields: str) -> Rule:
    """The second argument is a Java date pattern. `fields` are the database's spellings of `_DATE_FIELDS`."""
    spellings = dict(zip(_DATE_FIELDS, fields, strict=True))

    def convert(match: re.Match[str]) -> str:
        if match[0] not in spellings:
            raise InputError(Message("hiveql.limited_date_pattern", fields=_DATE_FIELDS, field=match[0]))
        return spellings[match[0]]

    def call(value: str, pattern: str = _FULL_PATTERN) -> str:
        if not STRING.fullmatch(pattern):
            raise InputError(Message("hiveql.computed_date_pattern"))
        return template.format(value, "'{}'".format(re.sub(r"([A-Za-z])\1*|['\"%\\]", convert, pattern[1:-1])))

    return call


def trunc_rule(templates: Mapping[str, str]) -> Rule:
    def call(value: str, unit: str) -> str:
        if (template := templates.get(TRUNC_UNITS.get(unit.upper(), ""))) is None:
            raise InputError(Message("hiveql.limited_trunc", units=list(templates)))
        return template.format(value)

    return call


def date_part_rules(template: str, **parts: str) -> Rules:
    return {name: {1: template.replace("PART", part)} for name, part in parts.items()}


def variance_rules(dialect: str, value: str) -> Rules:
    usual = "pop" if dialect == "hive" else "samp"
    exact = ("var_pop", "var_samp", "stddev_pop", "stddev_samp")
    names = {"VARIANCE": f"var_{usual}", "STDDEV": f"stddev_{usual}", "STD": f"stddev_{usual}"}
    return {name: {1: f"{own}({value})"} for name, own in (names | {each.upper(): each for each in exact}).items()}
