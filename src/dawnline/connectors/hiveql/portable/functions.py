"""Hive's and Spark's functions on PostgreSQL, MySQL and SQLite.

sqlglot often keeps a name that means something else there. So its translation is used only for the functions in
`AS_TRANSLATED`, and of the others those without a rule are refused. A test compares results with a running Spark.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache

from dawnline.connectors.hiveql.functions import (
    STRING,
    SUBSTR_LENGTH,
    SUBSTR_START,
    TRUNC_UNITS,
    Rule,
    Rules,
    add_months,
    common_rules,
    null_if_any_is,
    with_groups,
    within_text,
)
from dawnline.errors import InputError
from dawnline.model.jobs import DatabaseKind

AS_TRANSLATED = frozenset(
    """
    CAST TRY_CAST INT DOUBLE FLOAT STRING DATE TIMESTAMP IF COALESCE NVL NVL2 IFNULL NULLIF
    ABS SIGN FLOOR CEIL CEILING POWER POW SQRT EXP LN LOG LOG2 LOG10 RAND
    CONCAT CONCAT_WS LENGTH CHAR_LENGTH LOWER LCASE UPPER UCASE TRIM LTRIM RTRIM INSTR LOCATE REPLACE TRANSLATE
    LEFT RIGHT REVERSE REPEAT SPACE MD5 SUBSTRING_INDEX CURRENT_DATE CURRENT_TIMESTAMP DATEDIFF EXTRACT
    COUNT SUM MIN MAX CORR GROUPING
    ROW_NUMBER RANK DENSE_RANK NTILE PERCENT_RANK CUME_DIST LAG LEAD FIRST_VALUE LAST_VALUE
    """.split()  # noqa: SIM905
)

_FIELDS = ("yyyy", "MM", "dd", "HH", "mm", "ss")
_FULL_PATTERN = "'yyyy-MM-dd HH:mm:ss'"
_MORE_DIGITS = "1.000000000000"
"""MySQL gives a quotient four digits more than its dividend has."""


def _formatted(template: str, *fields: str) -> Rule:
    """The second argument is a pattern of Java's, whose `_FIELDS` the database spells like these."""
    spelt = dict(zip(_FIELDS, fields, strict=True))

    def respell(match: re.Match[str]) -> str:
        if match[0] not in spelt:
            raise InputError(f"a date's pattern may have only {', '.join(_FIELDS)} on this database, not {match[0]}")
        return spelt[match[0]]

    def call(value: str, pattern: str = _FULL_PATTERN) -> str:
        if not STRING.fullmatch(pattern):
            raise InputError("the pattern of a date must be a constant here, such as 'yyyy-MM-dd'")
        return template.format(value, "'{}'".format(re.sub(r"([A-Za-z])\1*|['\"%\\]", respell, pattern[1:-1])))

    return call


def _truncated(templates: Mapping[str, str]) -> Rule:
    def call(value: str, unit: str) -> str:
        if (template := templates.get(TRUNC_UNITS.get(unit.upper(), ""))) is None:
            raise InputError(f"on this database trunc takes a date to its {' or '.join(templates)} only")
        return template.format(value)

    return call


def _without_groups(text: str, pattern: str, replacement: str) -> str:
    """MySQL writes a group as `$1`, and MariaDB as `\\1`."""
    if not STRING.fullmatch(replacement) or re.search(r"[$\\]", replacement):
        raise InputError("on this database the replacement of regexp_replace must be a constant without $ or backslash")
    return f"regexp_replace({text}, concat('(?-i)', {pattern}), {replacement})"


def _sqlite_round(value: str, digits: str = "0") -> str:
    if not digits.isdigit():
        raise InputError("on SQLite the digits of round must be a constant, and not negative")
    return f"CASE typeof({value}) WHEN 'integer' THEN {value} ELSE round({value}, {digits}) END"


def _parts(template: str, **parts: str) -> Rules:
    return {name: {1: template.replace("PART", part)} for name, part in parts.items()}


def _spreads(dialect: str, value: str) -> Rules:
    usual = "pop" if dialect == "hive" else "samp"
    exact = ("var_pop", "var_samp", "stddev_pop", "stddev_samp")
    names = {"VARIANCE": f"var_{usual}", "STDDEV": f"stddev_{usual}", "STD": f"stddev_{usual}"}
    return {name: {1: f"{own}({value})"} for name, own in (names | {each.upper(): each for each in exact}).items()}


def _postgres(dialect: str) -> Rules:
    text, date, time, count = "CAST({0} AS TEXT)", "CAST({0} AS DATE)", "CAST({0} AS TIMESTAMP)", "CAST({1} AS INT)"
    fields = ("YYYY", "MM", "DD", "HH24", "MI", "SS")
    start = f"CAST(CASE WHEN ({{1}}) < 0 THEN length({text}) + ({{1}}) + 1 ELSE {SUBSTR_START} END AS INT)"
    last_day = "CAST(date_trunc('month', {}) + INTERVAL '1 month -1 day' AS DATE)".format
    seconds = "CAST(floor(extract(epoch FROM {})) AS BIGINT)".format
    return {
        **_parts(f"CAST(extract(PART FROM {date}) AS INT)", YEAR="year", QUARTER="quarter", MONTH="month", DAY="day"),
        **_parts(f"CAST(extract(PART FROM {date}) AS INT)", DAYOFYEAR="doy", WEEKOFYEAR="week"),
        **_parts(f"CAST(floor(extract(PART FROM {time})) AS INT)", HOUR="hour", MINUTE="minute", SECOND="second"),
        **_spreads(dialect, "{0}"),
        "ADD_MONTHS": add_months(dialect, date, f"CAST({date} + {count} * INTERVAL '1 month' AS DATE)", last_day),
        "AVG": {1: "avg({0})"},
        "DATE_ADD": {2: f"({date} + {count})"},
        "DATE_FORMAT": {2: _formatted(f"to_char({time}, {{1}})", *fields)},
        "DATE_SUB": {2: f"({date} - {count})"},
        "DAYOFWEEK": {1: f"CAST(extract(dow FROM {date}) + 1 AS INT)"},
        "FROM_UNIXTIME": dict.fromkeys((1, 2), _formatted("to_char(to_timestamp({0}), {1})", *fields)),
        "GREATEST": {None: null_if_any_is("greatest") if dialect == "hive" else _plain("greatest")},
        "LAST_DAY": {1: last_day(date)},
        "LEAST": {None: null_if_any_is("least") if dialect == "hive" else _plain("least")},
        "LPAD": {3: f"lpad({text}, {count}, CAST({{2}} AS TEXT))"},
        "REGEXP_REPLACE": {3: _postgres_replace},
        "ROUND": {1: "round(CAST({0} AS NUMERIC))", 2: f"round(CAST({{0}} AS NUMERIC), {count})"},
        "RPAD": {3: f"rpad({text}, {count}, CAST({{2}} AS TEXT))"},
        "SUBSTR": {2: f"substr({text}, {start})", 3: f"substr({text}, {start}, CAST({SUBSTR_LENGTH} AS INT))"},
        "TO_DATE": {1: date, 2: _formatted("to_date({0}, {1})", *fields)},
        "TRUNC": {2: _truncated({it: f"CAST(date_trunc('{it}', {date}) AS DATE)" for it in TRUNC_UNITS.values()})},
        "UNIX_TIMESTAMP": {
            0: seconds("now()"),
            1: seconds("CAST({0} AS TIMESTAMPTZ)"),
            2: _formatted(seconds("to_timestamp({0}, {1})"), *fields),
        },
    }


def _postgres_replace(text: str, pattern: str, replacement: str) -> str:
    if not STRING.fullmatch(replacement):
        raise InputError("on this database the replacement of regexp_replace must be a constant")
    return f"regexp_replace(CAST({text} AS TEXT), {postgres_pattern(pattern)}, {with_groups(replacement, '&')}, 'g')"


def postgres_pattern(pattern: str) -> str:
    """To PostgreSQL, Java's word boundary is a backspace, and a dot matches the end of a line too."""
    if not STRING.fullmatch(pattern):
        return pattern
    spelt = {r"\b": r"\y", r"\B": r"\Y", ".": r"[^\n\r]"}
    return re.sub(r"\\.|\[\^?\]?(\\.|[^\]\\])*\]|\.", lambda match: spelt.get(match[0], match[0]), pattern)


def _mysql_substr(dialect: str) -> dict[int | None, Rule]:
    """From before the start of a text MySQL gives nothing, and Spark the part that lies within it."""

    def call(text: str, start: str, *length: str) -> str:
        first = SUBSTR_START.format(text, start)
        if dialect == "hive" or start.isdigit():
            return _plain("substr")(text, first, *length)
        before = f"least(char_length({text}) + ({start}), 0)"
        first = f"CASE WHEN {before} < 0 THEN 1 ELSE {first} END"
        return _plain("substr")(text, first, *(f"({each}) + {before}" for each in length))

    return dict.fromkeys((2, 3), call)


def _mysql(dialect: str) -> Rules:
    fields, exact = ("%Y", "%m", "%d", "%H", "%i", "%s"), "CAST({0} AS DECIMAL(65, 30))"
    same = ("YEAR", "QUARTER", "MONTH", "DAY", "DAYOFWEEK", "DAYOFYEAR", "WEEKOFYEAR", "LAST_DAY", "SHA1")
    starts = {"year": "makedate(year({0}), 1)", "month": "(date({0}) - INTERVAL day({0}) - 1 DAY)"}
    padded = "CASE WHEN length({{2}}) = 0 THEN left({{0}}, {{1}}) ELSE {}({{0}}, {{1}}, {{2}}) END".format
    return {
        **_parts("PART({0})", **{name: name for name in same}),
        **_parts("PART(timestamp({0}))", HOUR="hour", MINUTE="minute", SECOND="second"),
        **_spreads(dialect, "CAST({0} AS DOUBLE)"),
        **_extremes(dialect, "greatest", "least"),
        "ADD_MONTHS": add_months(dialect, "date({0})", "(date({0}) + INTERVAL ({1}) MONTH)", "last_day({})".format),
        "AVG": {1: f"avg({{0}} * {_MORE_DIGITS})"},
        "DATE_ADD": {2: "(date({0}) + INTERVAL ({1}) DAY)"},
        "DATE_FORMAT": {2: _formatted("date_format({0}, {1})", *fields)},
        "DATE_SUB": {2: "(date({0}) - INTERVAL ({1}) DAY)"},
        "FROM_UNIXTIME": dict.fromkeys((1, 2), _formatted("from_unixtime({0}, {1})", *fields)),
        "LPAD": {3: padded("lpad")},
        "REGEXP_REPLACE": {3: _without_groups},
        "ROUND": {1: f"round({exact})", 2: f"round({exact}, {{1}})"},
        "RPAD": {3: padded("rpad")},
        "SUBSTR": _mysql_substr(dialect),
        "TO_DATE": {1: "date({0})", 2: _formatted("date(str_to_date({0}, {1}))", *fields)},
        "TRUNC": {2: _truncated(starts)},
        "UNIX_TIMESTAMP": {
            0: "unix_timestamp()",
            1: "floor(unix_timestamp(timestamp({0})))",
            2: _formatted("floor(unix_timestamp(str_to_date({0}, {1})))", *fields),
        },
    }


def _sqlite(dialect: str) -> Rules:
    """It would take a text of digits for a number of days."""
    time = "CASE WHEN ({0}) LIKE '____-%' THEN {0} END"
    parts = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "DAYOFYEAR": "%j", "HOUR": "%H", "MINUTE": "%M", "SECOND": "%S"}
    return {
        **_parts(f"CAST(strftime('PART', {time}) AS INTEGER)", **parts),
        **_extremes(dialect, "max", "min"),
        "AVG": {1: "avg({0})"},
        "DATE_ADD": {2: f"date({time}, ({{1}}) || ' days')"},
        "DATE_FORMAT": {2: _formatted(f"strftime({{1}}, {time})", "%Y", "%m", "%d", "%H", "%M", "%S")},
        "DATE_SUB": {2: f"date({time}, (-({{1}})) || ' days')"},
        "DAYOFWEEK": {1: f"(strftime('%w', {time}) + 1)"},
        "LAST_DAY": {1: f"date({time}, 'start of month', '1 month', '-1 day')"},
        "ROUND": dict.fromkeys((1, 2), _sqlite_round),
        "SUBSTR": {2: f"substr({{0}}, {SUBSTR_START})", 3: f"substr({{0}}, {SUBSTR_START}, {SUBSTR_LENGTH})"},
        "TO_DATE": {1: f"date({time})"},
        "TRUNC": {2: _truncated({it: f"date({time}, 'start of {it}')" for it in ("year", "month")})},
    }


def _plain(function: str) -> Callable[..., str]:
    return lambda *values: f"{function}({', '.join(values)})"


def _extremes(dialect: str, greatest: str, least: str) -> Rules:
    """These give NULL if any value is, as Hive does. Spark passes over a NULL."""

    def skipping(function: str) -> Rule:
        return lambda *values: _plain(function)(*(_plain("coalesce")(each, *values) for each in values))

    rule = _plain if dialect == "hive" else skipping
    return {"GREATEST": {None: rule(greatest)}, "LEAST": {None: rule(least)}}


def quotient(dividend: str, divisor: str) -> str:
    """For MySQL."""
    return f"(({dividend}) * {_MORE_DIGITS} / nullif({divisor}, 0))"


def sqlite_remainder(dividend: str, divisor: str) -> str:
    """Its `%` cuts fractions off, and its `mod` makes one of a whole number."""
    is_whole = f"typeof(({dividend}) + ({divisor})) = 'integer'"
    return f"CASE WHEN {is_whole} THEN ({dividend}) % ({divisor}) ELSE mod({dividend}, {divisor}) END"


@cache
def rules_for(dialect: str, kind: DatabaseKind) -> Rules:
    rules = {"postgres": _postgres, "mysql": _mysql, "sqlite": _sqlite}[kind](dialect)
    if dialect == "hive" and kind != "mysql":
        rules["SUBSTR"] = within_text(rules["SUBSTR"], "length(CAST({} AS TEXT))")
    common = common_rules(dialect, sqlite_remainder) if kind == "sqlite" else common_rules(dialect)
    return rules | common | {"SUBSTRING": rules["SUBSTR"], "DAYOFMONTH": rules["DAY"]}
