"""Hive's and Spark's functions, where sqlglot's translation would give another result or would not run."""

import re
from collections.abc import Callable, Mapping

from dawnline.errors import InputError

Rule = str | Callable[..., str]
"""DuckDB's SQL for a call, from that of its arguments: a template, or a function."""
Rules = dict[str, dict[int | None, Rule]]
"""By the function's name, and then by its number of arguments. None stands for any number."""

_DATE = "CAST({0} AS DATE)"
_TIME = "CAST({0} AS TIMESTAMP)"
_MONTHS_ON = f"CAST({_DATE} + to_months(CAST({{1}} AS INTEGER)) AS DATE)"
STRING = re.compile(r"'([^']|'')*'")
TRUNC_UNITS = {
    **dict.fromkeys(("'YEAR'", "'YYYY'", "'YY'"), "year"),
    **dict.fromkeys(("'QUARTER'", "'Q'"), "quarter"),
    **dict.fromkeys(("'MONTH'", "'MON'", "'MM'"), "month"),
    "'WEEK'": "week",
}


def without_fraction(value: str, cast: str, kind: str) -> str:
    """A cast to an integer type, which in Hive cuts the fraction off and in DuckDB would round it.

    The value's type is not known here. DuckDB settles `typeof` as it plans, and the lambda computes the value once.
    """
    return (
        f"list_transform([{value}], lambda v: CASE"
        f" WHEN typeof(v) IN ('FLOAT', 'DOUBLE') THEN {cast}(trunc(TRY_CAST(v AS DOUBLE)) AS {kind})"
        f" WHEN typeof(v) LIKE 'TIMESTAMP%' THEN {cast}(floor(epoch(TRY_CAST(v AS TIMESTAMPTZ))) AS {kind})"
        " WHEN typeof(v) = 'VARCHAR' OR typeof(v) LIKE 'DECIMAL%'"
        rf" THEN {cast}(regexp_replace(CAST(v AS VARCHAR), '\.\d+\s*$', '.0') AS {kind})"
        f" ELSE {cast}(v AS {kind}) END)[1]"
    )


def to_time(value: str, kind: str) -> str:
    """A cast to a timestamp. Of a number, Hive reads milliseconds or seconds by a setting, and DuckDB gives NULL."""
    return (
        f"CASE WHEN typeof({value}) SIMILAR TO '.*INT|INTEGER|FLOAT|DOUBLE|DECIMAL.*' AND ({value}) IS NOT NULL"
        f" THEN error('a number cannot be cast to a timestamp; use from_unixtime') ELSE TRY_CAST({value} AS {kind}) END"
    )


def with_groups(replacement: str, whole: str = "0") -> str:
    """Java writes a group as `$1` and escapes with a backslash. DuckDB and PostgreSQL write it as `\\1`."""

    def respell(match: re.Match[str]) -> str:
        return f"\\{match[1].replace('0', whole)}" if match[1] else match[2] or match[0]

    return re.sub(r"\$(\d)|\\([^\\])|\\\\", respell, replacement)


def _regexp_replace(text: str, pattern: str, replacement: str) -> str:
    if STRING.fullmatch(replacement):
        replacement = with_groups(replacement)
    else:
        refusal = "error('regexp_replace: a computed replacement may hold neither $ nor a backslash')"
        replacement = rf"CASE WHEN regexp_matches({replacement}, '[$\\]') THEN {refusal} ELSE {replacement} END"
    return f"regexp_replace(CAST({text} AS VARCHAR), {pattern}, {replacement}, 'g')"


def _date_trunc(unit: str, value: str) -> str:
    name = (TRUNC_UNITS | {"'DD'": "day"}).get(unit.upper())
    return f"date_trunc({repr(name) if name else unit}, CAST({value} AS TIMESTAMP))"


def _trunc(value: str, unit: str) -> str:
    if unit.upper() in TRUNC_UNITS:
        return f"CAST(date_trunc('{TRUNC_UNITS[unit.upper()]}', CAST({value} AS DATE)) AS DATE)"
    if re.fullmatch(r"-?\d+", unit):
        return f"trunc({value}, {unit})"
    raise InputError(f"trunc takes a number of digits or one of {', '.join(TRUNC_UNITS)}, and {unit} is neither")


def null_if_any_is(function: str) -> Rule:
    def call(*values: str) -> str:
        any_null = " OR ".join(f"({value}) IS NULL" for value in values)
        return f"CASE WHEN {any_null} THEN NULL ELSE {function}({', '.join(values)}) END"

    return call


def _refused(reason: str) -> Rule:
    def call(*_: str) -> str:
        raise InputError(reason)

    return call


def _logarithm(function: str) -> str:
    return f"CASE WHEN ({{0}}) > 0 THEN {function}({{0}}) END"


def common_rules(dialect: str, remainder: Callable[[str, str], str] = "mod({}, nullif({}, 0))".format) -> Rules:
    """Those whose SQL is the same on every database."""
    rest = remainder("{0}", "{1}")
    raised = remainder(f"{rest} + ({{1}})", "{1}")
    return {
        "MOD": {2: rest},
        "ISNOTNULL": {1: "(({0}) IS NOT NULL)"},
        "ISNULL": {1: "(({0}) IS NULL)"},
        "PMOD": {2: raised if dialect == "hive" else f"CASE WHEN {rest} < 0 THEN {raised} ELSE {rest} END"},
    }


def filled(rule: Rule, *arguments: str) -> str:
    return rule.format(*arguments) if isinstance(rule, str) else rule(*arguments)


def add_months(dialect: str, date: str, moved: str, last_day: Callable[[str], str]) -> dict[int | None, Rule]:
    """In Hive a month's last day stays one."""
    kept = f"CASE WHEN {date} = {last_day(date)} THEN {last_day(moved)} ELSE {moved} END"
    return {2: kept if dialect == "hive" else moved}


def within_text(substr: Mapping[int | None, Rule], length: str) -> dict[int | None, Rule]:
    """From before the start of a text Hive gives nothing, and Spark the part that lies within it."""

    def call(text: str, start: str, *rest: str) -> str:
        sql = filled(substr[2 + len(rest)], text, start, *rest)
        return sql if start.isdigit() else f"CASE WHEN {length.format(text)} + ({start}) < 0 THEN '' ELSE {sql} END"

    return dict.fromkeys(substr, call)


SUBSTR_START = "CASE WHEN ({1}) = 0 THEN 1 ELSE {1} END"
SUBSTR_LENGTH = "CASE WHEN ({2}) < 0 THEN 0 ELSE {2} END"
_SUBSTR: dict[int | None, Rule] = {
    2: f"substring(CAST({{0}} AS VARCHAR), {SUBSTR_START})",
    3: f"substring(CAST({{0}} AS VARCHAR), {SUBSTR_START}, {SUBSTR_LENGTH})",
}

_SHARED: Rules = {
    "DATE_ADD": {2: f"({_DATE} + CAST({{1}} AS INTEGER))"},
    "DATE_SUB": {2: f"({_DATE} - CAST({{1}} AS INTEGER))"},
    "DATE_TRUNC": {2: _date_trunc},
    "FROM_UTC_TIMESTAMP": {2: f"timezone({{1}}, timezone('UTC', {_TIME}))"},
    "HASH": {None: _refused("hash gives other numbers in the warehouse than in Hive; use md5")},
    "HOUR": {1: f"hour({_TIME})"},
    "LAST_DAY": {1: f"last_day({_DATE})"},
    "LN": {1: _logarithm("ln")},
    "LOG": {1: _logarithm("ln"), 2: "CASE WHEN ({0}) > 0 AND ({1}) > 0 THEN log({0}, {1}) END"},
    "LOG2": {1: _logarithm("log2")},
    "LOG10": {1: _logarithm("log10")},
    "LPAD": {3: "lpad(CAST({0} AS VARCHAR), {1}, CAST({2} AS VARCHAR))"},
    "MINUTE": {1: f"minute({_TIME})"},
    "PERCENTILE": {2: "quantile_cont(CAST({0} AS DOUBLE), {1})"},
    "QUARTER": {1: f"quarter({_DATE})"},
    "REGEXP_REPLACE": {3: _regexp_replace},
    "RPAD": {3: "rpad(CAST({0} AS VARCHAR), {1}, CAST({2} AS VARCHAR))"},
    "SECOND": {1: f"second({_TIME})"},
    "SIZE": {1: "coalesce(len({0}), -1)"},
    "SUBSTR": _SUBSTR,
    "SUBSTRING": _SUBSTR,
    "TO_UTC_TIMESTAMP": {2: f"timezone('UTC', timezone({{1}}, {_TIME}))"},
    "TRUNC": {1: "trunc({0})", 2: _trunc},
}

SPARK: Rules = _SHARED | common_rules("spark") | {"ADD_MONTHS": {2: _MONTHS_ON}, "STD": {1: "stddev_samp({0})"}}

HIVE: Rules = _SHARED | {
    **common_rules("hive"),
    **dict.fromkeys(("SUBSTR", "SUBSTRING"), within_text(_SUBSTR, "length(CAST({} AS VARCHAR))")),
    "ADD_MONTHS": add_months("hive", _DATE, _MONTHS_ON, "last_day({})".format),
    "DAYOFWEEK": {1: f"(dayofweek({_DATE}) + 1)"},
    "GREATEST": {None: null_if_any_is("greatest")},
    "LEAST": {None: null_if_any_is("least")},
    "STD": {1: "stddev_pop({0})"},
    "STDDEV": {1: "stddev_pop({0})"},
    "VARIANCE": {1: "var_pop({0})"},
    "WEEKOFYEAR": {1: f"weekofyear({_DATE})"},
}
