"""Hive's queries in DuckDB's dialect: sqlglot's translation, mended where it would change a result."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.generator import Generator
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parser import Parser

from dawnline.connectors.hiveql import functions
from dawnline.connectors.hiveql.catalog import Namespace
from dawnline.errors import InputError
from dawnline.sql import translation
from dawnline.sql.tokens.quoting import TEMPORARY

_MAX_CALL_CHARACTERS = 1_000_000
"""Some rules repeat an argument, so the text of nested calls can double at each level."""
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}")
_DATE_FUNCTIONS = ("DATE_ADD", "DATE_SUB", "ADD_MONTHS", "LAST_DAY")
_FORMAT_FIELD = re.compile(r"%-?[A-Za-z](strict|_three)?")


class HiveTranspiler:
    def __init__(self, dialect: str, names: Namespace) -> None:
        self.names = names
        self._dialect = dialect

    def parse(self, text: str) -> exp.Expr:
        return translation.parse(text, self._dialect, _parser_class(self._dialect))

    def generate(self, tree: exp.Expr) -> str:
        defined = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for node in list(tree.walk()):
            if isinstance(node, exp.Table) and _is_stored(node, defined):
                self._qualify(node)
            _mend_for_all(node)
            self._mend(node)
        return self._write(tree)

    def query(self, text: str) -> str:
        tree = self.parse(text)
        if not isinstance(tree, exp.Query | exp.Values):
            raise InputError("it needs a SELECT or VALUES to take its rows from")
        return self.generate(tree)

    def table_elements(self, text: str) -> list[exp.Expr]:
        """The columns and constraints in the parentheses of a CREATE TABLE."""
        elements: list[exp.Expr] = self.parse(f"CREATE TABLE t ({text})").this.expressions
        return elements

    def _mend(self, node: exp.Expr) -> None:
        _mend_for_duckdb(node)

    def _write(self, tree: exp.Expr) -> str:
        return translation.generate(tree, _HiveGenerator if self._dialect == "hive" else _SparkGenerator)

    def _qualify(self, table: exp.Table) -> None:
        name = self.names.resolve([part.name for part in table.parts])
        table.set("db", exp.to_identifier(name.schema, quoted=True))
        # Only where it is needed: a view that names the catalog breaks in a copy of the file under another name.
        if name.catalog == TEMPORARY or name.schema.lower() in (TEMPORARY, "system", name.catalog.lower()):
            table.set("catalog", exp.to_identifier(name.catalog, quoted=True))


def _is_stored(table: exp.Table, defined: set[str]) -> bool:
    """Neither a function nor the name of a WITH clause."""
    return isinstance(table.this, exp.Identifier) and (bool(table.db) or table.name.lower() not in defined)


def _rules(dialect: str) -> functions.Rules:
    return functions.HIVE if dialect == "hive" else functions.SPARK


@cache
def _parser_class(dialect: str) -> type[Parser]:
    return parser_that_reads(dialect, lambda name: name not in _rules(dialect))


def parser_that_reads(dialect: str, is_read: Callable[[str], bool]) -> type[Parser]:
    """One that leaves the calls of all other functions as they were written."""
    base = Dialect.get_or_raise(dialect).parser_class
    tables = {
        table: {name: build for name, build in getattr(base, table).items() if is_read(name)}
        for table in ("FUNCTIONS", "FUNCTION_PARSERS")
    }
    tables["FUNCTION_PARSERS"].setdefault("SUBSTRING", _substring_as_call)
    return type(base.__name__, (base,), tables)


def _substring_as_call(parser: Parser) -> exp.Anonymous:
    """Its arguments may also be written as `FROM 2 FOR 3`."""
    read = Parser.FUNCTION_PARSERS["SUBSTRING"](parser)
    return exp.Anonymous(this="substring", expressions=list(read.iter_expressions()))


def _mend_for_all(node: exp.Expr) -> None:
    match node:
        case exp.Hint():
            node.pop()
        case exp.Sort() | exp.Cluster() if isinstance(node.parent, exp.Query):
            # One sorted stream is one of the orders that these allow, and scripts rely on it with LIMIT.
            keys = [
                k if isinstance(k, exp.Ordered) else exp.Ordered(this=k, nulls_first=True) for k in node.expressions
            ]
            node.parent.set("order", exp.Order(expressions=keys))
            node.pop()
        case exp.Add() if isinstance(step := node.this, exp.Interval) and not isinstance(node.expression, exp.Interval):
            node.set("this", node.expression)
            node.set("expression", step)
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE() if isinstance(node.this, exp.Tuple):
            raise InputError("rows with a NULL are ordered differently here; compare their columns one by one")
        case exp.DataType() if node.this == exp.DType.DECIMAL and not node.expressions:
            node.set("expressions", [exp.DataTypeParam(this=exp.Literal.number(digits)) for digits in (10, 0)])


def _mend_for_duckdb(node: exp.Expr) -> None:
    match node:
        case exp.Group():
            _mend_grouping(node)
        case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
            if not node.expression.is_string or "\\" in node.expression.name:
                _wrap(node, exp.Escape(expression=exp.Literal.string("\\")))
        case exp.ArrayAgg() | exp.ArrayUniqueAgg() | exp.CountIf():
            whole: exp.Expr = node
            while isinstance(whole.parent, exp.Filter | exp.Window) and whole.arg_key == "this":
                whole = whole.parent
            empty = exp.Literal.number(0) if isinstance(node, exp.CountIf) else exp.Array()
            _wrap(whole, exp.Coalesce(expressions=[empty]))
        case exp.Add() | exp.Sub() if moves_by_days(node):  # In DuckDB a date would become a timestamp.
            node.replace(typed := exp.Anonymous(this="cast_to_type"))
            typed.set("expressions", [node, _origin(node).copy()])
        case exp.Floor() | exp.Ceil() if not node.args.get("decimals"):
            _wrap(node, exp.Cast(to=exp.DataType.build("BIGINT")))
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE():
            _convert_to_match(node.this, node.expression)
            _convert_to_match(node.expression, node.this)
        case exp.Between():
            _convert_to_match(node.this, node.args["low"], node.args["high"])
        case exp.Func() if isinstance(node.args.get("format"), exp.Expr):
            _check_format(node.args["format"])


def _convert_to_match(value: exp.Expr, *bounds: exp.Expr) -> None:
    """Hive orders a text partition against `20260305` or a date by converting it. DuckDB would refuse to."""
    if isinstance(value, exp.Literal) or _is_date(value):
        return
    if all(bound.is_int and _DATE_AS_NUMBER.fullmatch(bound.name) for bound in bounds):
        _wrap(value, exp.Cast(to=exp.DataType.build("DOUBLE")))
    elif any(map(_is_date, bounds)):
        _wrap(value, exp.Cast(to=exp.DataType.build("TIMESTAMP", dialect="duckdb")))


def _is_date(node: exp.Expr) -> bool:
    is_call = isinstance(node, exp.Anonymous) and node.name.upper() in _DATE_FUNCTIONS
    return is_call or isinstance(node, exp.CurrentDate | exp.TsOrDsToDate)


def _origin(node: exp.Expr) -> exp.Expr:
    return _origin(node.this) if isinstance(node, exp.Add | exp.Sub) and moves_by_days(node) else node


def moves_by_days(node: exp.Add | exp.Sub) -> bool:
    step = node.expression
    return isinstance(step, exp.Interval) and step.text("unit").upper().rstrip("S") in ("DAY", "WEEK", "MONTH", "YEAR")


def _wrap(node: exp.Expr, wrapper: exp.Expr) -> None:
    node.replace(wrapper)
    wrapper.set("this", node)


def _mend_grouping(group: exp.Group) -> None:
    """The columns before WITH ROLLUP or GROUPING SETS are its operands. DuckDB would add them to every set."""
    for key in ("rollup", "cube"):
        for suffix in group.args.get(key) or ():
            if not suffix.expressions:
                suffix.set("expressions", group.expressions)
                group.set("expressions", None)
    if group.args.get("grouping_sets"):
        group.set("expressions", None)


def _check_format(pattern: exp.Expr) -> None:
    """sqlglot passes on the letters that it does not know, and DuckDB would print them."""
    if not pattern.is_string:
        raise InputError("the pattern of a date must be a constant here, such as 'yyyy-MM-dd'")
    if unknown := re.search(r"[A-Za-z']+", _FORMAT_FIELD.sub("", pattern.name)):
        raise InputError(f"the warehouse has nothing for {unknown[0]} in the pattern of a date")


def _call(generator: "_Generator", call: exp.Anonymous) -> str:
    rules = generator.RULES.get(call.name.upper())
    return generator.anonymous_sql(call) if rules is None else apply_rule(generator, call, rules)


def apply_rule(generator: Generator, call: exp.Anonymous, rules: Mapping[int | None, functions.Rule]) -> str:
    arguments = [generator.sql(argument) for argument in call.expressions]
    rule = rules.get(len(arguments), rules.get(None))
    if rule is None:
        raise InputError(f"{call.name} has no translation with {len(arguments)} arguments")
    return _bounded(functions.filled(rule, *arguments))


def _bounded(sql: str) -> str:
    if len(sql) > _MAX_CALL_CHARACTERS:
        raise InputError("its calls are nested too deeply to translate; move a part into a WITH clause")
    return sql


def _cast(generator: Generator, cast: exp.TryCast) -> str:
    if cast.to.is_type(*exp.DataType.INTEGER_TYPES):
        return functions.without_fraction(generator.sql(cast.this), "TRY_CAST", generator.sql(cast.to))
    if cast.to.is_type(exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ):
        return _bounded(functions.to_time(generator.sql(cast.this), generator.sql(cast.to)))
    return generator.trycast_sql(cast)


def _subscript(generator: Generator, bracket: exp.Bracket) -> str:
    """Arrays count from 0 and maps are looked up by key. Which this is cannot be seen until DuckDB binds it."""
    if bracket.args.get("offset") is not None or len(bracket.expressions) != 1 or bracket.expressions[0].is_string:
        return generator.bracket_sql(bracket)
    this, key = generator.sql(bracket.this), generator.sql(bracket.expressions[0])
    position = f"cast_to_type(greatest(TRY_CAST({key} AS BIGINT) + 1, 0), {key})"
    return _bounded(f"({this})[CASE WHEN typeof({this}) LIKE '%]' THEN {position} ELSE {key} END]")


def _whole_division(generator: Generator, division: exp.IntDiv) -> str:
    return f"CAST(trunc(({generator.sql(division.this)}) // nullif({generator.sql(division.expression)}, 0)) AS BIGINT)"


def _unix_timestamp(generator: Generator, call: exp.StrToUnix) -> str:
    """Whole seconds, of a text or of a time, and NULL for a text that does not fit the pattern."""
    value = generator.sql(call.this)
    parsed = f"try_strptime(CAST({value} AS VARCHAR), {generator.format_time(call)})"
    is_time = f"typeof({value}) = 'DATE' OR typeof({value}) LIKE 'TIMESTAMP%'"
    time = f"CASE WHEN {is_time} THEN TRY_CAST({value} AS TIMESTAMPTZ) ELSE CAST({parsed} AS TIMESTAMPTZ) END"
    return _bounded(f"CAST(floor(epoch({time})) AS BIGINT)")


class _Generator(DuckDBGenerator):
    RULES: ClassVar[functions.Rules]
    TRANSFORMS: ClassVar[dict[type[exp.Expr], Callable[..., Any]]] = DuckDBGenerator.TRANSFORMS | {
        exp.Anonymous: _call,
        exp.Bracket: _subscript,
        exp.IntDiv: _whole_division,
        exp.StrToUnix: _unix_timestamp,
        exp.TryCast: _cast,
    }


class _HiveGenerator(_Generator):
    RULES = functions.HIVE


class _SparkGenerator(_Generator):
    RULES = functions.SPARK
