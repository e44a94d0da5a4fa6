"""Hive's queries and functions on DuckDB, where sqlglot's translation would give another result or would not run."""

import re
from typing import ClassVar

from sqlglot import exp
from sqlglot.generator import Generator

from dawnline.connectors.hiveql import functions
from dawnline.connectors.hiveql.functions import STRING, SUBSTR_LENGTH, SUBSTR_START, TRUNC_UNITS, Overloads, Rules
from dawnline.connectors.hiveql.queries import HiveTranspiler, Transforms, limit_length, moves_by_days, wrap
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import TEMPORARY, TableName

_DATE = "CAST({0} AS DATE)"
_TIME = "CAST({0} AS TIMESTAMP)"
_ADD_MONTHS = f"CAST({_DATE} + to_months(CAST({{1}} AS INTEGER)) AS DATE)"
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}")
_DATE_FUNCTIONS = ("DATE_ADD", "DATE_SUB", "ADD_MONTHS", "LAST_DAY")
_FORMAT_FIELD = re.compile(r"%-?[A-Za-z](strict|_three)?")


def truncating_cast(value: str, cast: str, kind: str) -> str:
    """Writes a cast to an integer type that drops the fraction, as Hive does. DuckDB would round.

    The value's type is not known here. DuckDB resolves `typeof` while planning, and the lambda computes the value once.
    """
    return (
        f"list_transform([{value}], lambda v: CASE"
        f" WHEN typeof(v) IN ('FLOAT', 'DOUBLE') THEN {cast}(trunc(TRY_CAST(v AS DOUBLE)) AS {kind})"
        f" WHEN typeof(v) LIKE 'TIMESTAMP%' THEN {cast}(floor(epoch(TRY_CAST(v AS TIMESTAMPTZ))) AS {kind})"
        " WHEN typeof(v) = 'VARCHAR' OR typeof(v) LIKE 'DECIMAL%'"
        rf" THEN {cast}(regexp_replace(CAST(v AS VARCHAR), '\.\d+\s*$', '.0') AS {kind})"
        f" ELSE {cast}(v AS {kind}) END)[1]"
    )


def _timestamp_cast(value: str, kind: str) -> str:
    """Fails for a number: Hive reads it as seconds or milliseconds, depending on a setting, and DuckDB gives NULL."""
    return (
        f"CASE WHEN typeof({value}) SIMILAR TO '.*INT|INTEGER|FLOAT|DOUBLE|DECIMAL.*' AND ({value}) IS NOT NULL"
        f" THEN error('a number cannot be cast to a timestamp; use from_unixtime') ELSE TRY_CAST({value} AS {kind}) END"
    )


def _regexp_replace(text: str, pattern: str, replacement: str) -> str:
    if STRING.fullmatch(replacement):
        replacement = functions.convert_group_references(replacement)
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
    raise InputError(Message("hiveql.bad_trunc_unit", units=list(TRUNC_UNITS), unit=unit))


def _hash(*_: str) -> str:
    raise InputError(Message("hiveql.no_hash"))


_SUBSTR: Overloads = {
    2: f"substring(CAST({{0}} AS VARCHAR), {SUBSTR_START})",
    3: f"substring(CAST({{0}} AS VARCHAR), {SUBSTR_START}, {SUBSTR_LENGTH})",
}

_SHARED: Rules = {
    "DATE_ADD": {2: f"({_DATE} + CAST({{1}} AS INTEGER))"},
    "DATE_SUB": {2: f"({_DATE} - CAST({{1}} AS INTEGER))"},
    "DATE_TRUNC": {2: _date_trunc},
    "FROM_UTC_TIMESTAMP": {2: f"timezone({{1}}, timezone('UTC', {_TIME}))"},
    "HASH": {None: _hash},
    "HOUR": {1: f"hour({_TIME})"},
    "LAST_DAY": {1: f"last_day({_DATE})"},
    "LN": {1: "CASE WHEN ({0}) > 0 THEN ln({0}) END"},
    "LOG": {1: "CASE WHEN ({0}) > 0 THEN ln({0}) END", 2: "CASE WHEN ({0}) > 0 AND ({1}) > 0 THEN log({0}, {1}) END"},
    "LOG2": {1: "CASE WHEN ({0}) > 0 THEN log2({0}) END"},
    "LOG10": {1: "CASE WHEN ({0}) > 0 THEN log10({0}) END"},
    "LPAD": {3: "lpad(CAST({0} AS VARCHAR), {1}, CAST({2} AS VARCHAR))"},
    "MINUTE": {1: f"minute({_TIME})"},
    "PERCENTILE": {2: "quantile_cont(CAST({0} AS DOUBLE), {1})"},
    "QUARTER": {1: f"quarter({_DATE})"},
    "REGEXP_REPLACE": {3: _regexp_replace},
    "RPAD": {3: "rpad(CAST({0} AS VARCHAR), {1}, CAST({2} AS VARCHAR))"},
    "SECOND": {1: f"second({_TIME})"},
    "SIZE": {1: "coalesce(len({0}), -1)"},
    "SUBSTR": _SUBSTR,
    "TO_UTC_TIMESTAMP": {2: f"timezone('UTC', timezone({{1}}, {_TIME}))"},
    "TRUNC": {1: "trunc({0})", 2: _trunc},
}


def _rules(dialect: str) -> Rules:
    rules = _SHARED | functions.common_rules(dialect)
    if dialect != "hive":
        return rules | {"ADD_MONTHS": {2: _ADD_MONTHS}, "STD": {1: "stddev_samp({0})"}}
    return rules | {
        "SUBSTR": functions.empty_before_start(_SUBSTR, "length(CAST({} AS VARCHAR))"),
        "ADD_MONTHS": functions.add_months("hive", _DATE, _ADD_MONTHS, "last_day({})".format),
        "DAYOFWEEK": {1: f"(dayofweek({_DATE}) + 1)"},
        "GREATEST": {None: functions.null_if_any_null("greatest")},
        "LEAST": {None: functions.null_if_any_null("least")},
        "STD": {1: "stddev_pop({0})"},
        "STDDEV": {1: "stddev_pop({0})"},
        "VARIANCE": {1: "var_pop({0})"},
        "WEEKOFYEAR": {1: f"weekofyear({_DATE})"},
    }


def _convert_to_match(value: exp.Expr, *bounds: exp.Expr) -> None:
    """Hive converts a text to compare it with `20260305` or with a date. DuckDB would refuse the comparison."""
    if isinstance(value, exp.Literal) or _is_date(value):
        return
    if all(bound.is_int and _DATE_AS_NUMBER.fullmatch(bound.name) for bound in bounds):
        wrap(value, exp.Cast(to=exp.DataType.build("DOUBLE")))
    elif any(map(_is_date, bounds)):
        wrap(value, exp.Cast(to=exp.DataType.build("TIMESTAMP", dialect="duckdb")))


def _is_date(node: exp.Expr) -> bool:
    is_call = isinstance(node, exp.Anonymous) and node.name.upper() in _DATE_FUNCTIONS
    return is_call or isinstance(node, exp.CurrentDate | exp.TsOrDsToDate)


def _start_date(node: exp.Expr) -> exp.Expr:
    return _start_date(node.this) if isinstance(node, exp.Add | exp.Sub) and moves_by_days(node) else node


def _fix_grouping(group: exp.Group) -> None:
    """Makes the columns before WITH ROLLUP or GROUPING SETS its operands. DuckDB would add them to every set."""
    for key in ("rollup", "cube"):
        for suffix in group.args.get(key) or ():
            if not suffix.expressions:
                suffix.set("expressions", group.expressions)
                group.set("expressions", None)
    if group.args.get("grouping_sets"):
        group.set("expressions", None)


def _check_format(pattern: exp.Expr) -> None:
    """Refuses the letters of a date pattern that sqlglot does not know, because DuckDB would print them as text."""
    if not pattern.is_string:
        raise InputError(Message("hiveql.computed_date_pattern"))
    if unknown := re.search(r"[A-Za-z']+", _FORMAT_FIELD.sub("", pattern.name)):
        raise InputError(Message("hiveql.unknown_date_field", field=unknown[0]))


def _cast(generator: Generator, cast: exp.TryCast) -> str:
    if cast.to.is_type(*exp.DataType.INTEGER_TYPES):
        return truncating_cast(generator.sql(cast.this), "TRY_CAST", generator.sql(cast.to))
    if cast.to.is_type(exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ):
        return limit_length(_timestamp_cast(generator.sql(cast.this), generator.sql(cast.to)))
    return generator.trycast_sql(cast)


def _subscript(generator: Generator, bracket: exp.Bracket) -> str:
    """Arrays count from 0 and maps are looked up by key. Only DuckDB knows which of the two a value is."""
    if bracket.args.get("offset") is not None or len(bracket.expressions) != 1 or bracket.expressions[0].is_string:
        return generator.bracket_sql(bracket)
    this, key = generator.sql(bracket.this), generator.sql(bracket.expressions[0])
    position = f"cast_to_type(greatest(TRY_CAST({key} AS BIGINT) + 1, 0), {key})"
    return limit_length(f"({this})[CASE WHEN typeof({this}) LIKE '%]' THEN {position} ELSE {key} END]")


def _integer_division(generator: Generator, division: exp.IntDiv) -> str:
    return f"CAST(trunc(({generator.sql(division.this)}) // nullif({generator.sql(division.expression)}, 0)) AS BIGINT)"


def _unix_timestamp(generator: Generator, call: exp.StrToUnix) -> str:
    """Gives whole seconds for a text or a time, and NULL for a text that does not match the pattern."""
    value = generator.sql(call.this)
    parsed = f"try_strptime(CAST({value} AS VARCHAR), {generator.format_time(call)})"
    is_time = f"typeof({value}) = 'DATE' OR typeof({value}) LIKE 'TIMESTAMP%'"
    time = f"CASE WHEN {is_time} THEN TRY_CAST({value} AS TIMESTAMPTZ) ELSE CAST({parsed} AS TIMESTAMPTZ) END"
    return limit_length(f"CAST(floor(epoch({time})) AS BIGINT)")


class DuckDbTranspiler(HiveTranspiler):
    sql_dialect = "duckdb"
    rules = staticmethod(_rules)
    transforms: ClassVar[Transforms] = {
        exp.Bracket: _subscript,
        exp.IntDiv: _integer_division,
        exp.StrToUnix: _unix_timestamp,
        exp.TryCast: _cast,
    }

    def qualify(self, table: exp.Table, name: TableName) -> None:
        table.set("db", exp.to_identifier(name.schema, quoted=True))
        # Name the catalog only if needed: a view that names it breaks in a copy of the file under another name.
        if name.catalog == TEMPORARY or name.schema.lower() in (TEMPORARY, "system", name.catalog.lower()):
            table.set("catalog", exp.to_identifier(name.catalog, quoted=True))

    def fix(self, node: exp.Expr) -> None:
        match node:
            case exp.Group():
                _fix_grouping(node)
            case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
                if not node.expression.is_string or "\\" in node.expression.name:
                    wrap(node, exp.Escape(expression=exp.Literal.string("\\")))
            case exp.ArrayAgg() | exp.ArrayUniqueAgg() | exp.CountIf():
                whole: exp.Expr = node
                while isinstance(whole.parent, exp.Filter | exp.Window) and whole.arg_key == "this":
                    whole = whole.parent
                empty = exp.Literal.number(0) if isinstance(node, exp.CountIf) else exp.Array()
                wrap(whole, exp.Coalesce(expressions=[empty]))
            case exp.Add() | exp.Sub() if moves_by_days(node):  # In DuckDB a date would become a timestamp.
                node.replace(typed := exp.Anonymous(this="cast_to_type"))
                typed.set("expressions", [node, _start_date(node).copy()])
            case exp.Floor() | exp.Ceil() if not node.args.get("decimals"):
                wrap(node, exp.Cast(to=exp.DataType.build("BIGINT")))
            case exp.GT() | exp.GTE() | exp.LT() | exp.LTE():
                _convert_to_match(node.this, node.expression)
                _convert_to_match(node.expression, node.this)
            case exp.Between():
                _convert_to_match(node.this, node.args["low"], node.args["high"])
            case exp.Func() if isinstance(node.args.get("format"), exp.Expr):
                _check_format(node.args["format"])
