"""Hive's queries on PostgreSQL, MySQL and SQLite. What would give another result there is mended or refused."""

import re
from collections.abc import Callable
from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.generator import Generator
from sqlglot.parser import Parser

from dawnline.connectors.hiveql.catalog import Namespace
from dawnline.connectors.hiveql.portable.functions import (
    AS_TRANSLATED,
    postgres_pattern,
    quotient,
    rules_for,
    sqlite_remainder,
)
from dawnline.connectors.hiveql.queries import HiveTranspiler, apply_rule, moves_by_days, parser_that_reads
from dawnline.errors import InputError
from dawnline.model.jobs import DatabaseKind
from dawnline.sql import translation
from dawnline.sql.tokens.quoting import MAIN

_NUMBER = "^[[:space:]]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[[:space:]]*$"
_DATE_FUNCTIONS = ("TO_DATE", "DATE_ADD", "DATE_SUB", "ADD_MONTHS", "LAST_DAY", "TRUNC")
_OWN_DIALECT = "write this task in the database's own dialect"

_Transforms = dict[type[exp.Expr], Callable[..., str]]


class PortableTranspiler(HiveTranspiler):
    def __init__(self, dialect: str, kind: DatabaseKind) -> None:
        super().__init__(dialect, Namespace(""))
        self._kind = kind

    def parse(self, text: str) -> exp.Expr:
        return translation.parse(text, self._dialect, _parser_class(self._dialect))

    def _qualify(self, table: exp.Table) -> None:
        schema = self.names.resolve([part.name for part in table.parts]).schema
        table.set("db", None if schema == MAIN else exp.to_identifier(schema))

    def _write(self, tree: exp.Expr) -> str:
        for name in tree.find_all(exp.Identifier):
            name.set("this", name.name.lower() if self._kind == "postgres" else name.name)
            # A plain name of Hive's may be a keyword here. SQLite takes an unknown name in quotes for a text.
            name.set("quoted", name.quoted or self._kind != "sqlite")
        return translation.generate(tree, _generator_class(self._dialect, self._kind), self._kind)

    def _mend(self, node: exp.Expr) -> None:
        match node:
            case exp.Distribute():
                node.pop()
            case exp.Group() if any(not each.expressions for each in _suffixes(node)) and self._kind != "mysql":
                raise InputError("write GROUP BY ROLLUP (a, b) or CUBE (a, b) for this database")
            case exp.Add() | exp.Sub() if moves_by_days(node) or _is_date(node.this):
                raise InputError("move a date with date_add, date_sub or add_months for this database")
            case exp.Bracket() | exp.Array():
                raise InputError(f"arrays and maps have no translation for this database; {_OWN_DIALECT}")
            case exp.Extract() if node.name.upper() not in ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE"):
                raise InputError(f"extracting {node.name} has no translation for this database; use its function")
            case exp.Join() if node.side == "FULL" and self._kind == "mysql":  # sqlglot's union would split each group.
                raise InputError("MySQL has no FULL JOIN; write the UNION of a LEFT and a RIGHT JOIN")
            case exp.GT() | exp.GTE() | exp.LT() | exp.LTE() | exp.Between() if self._kind == "sqlite":
                _order_as_numbers(list(node.iter_expressions()))
            case exp.Floor() | exp.Ceil() if node.args.get("decimals"):
                raise InputError("on this database floor and ceil take no number of digits")
            case exp.Trim() if node.expression and self._kind == "mysql":
                raise InputError(f"a trim of given characters has no translation for this database; {_OWN_DIALECT}")
            case exp.Cast() if node.to.is_type(exp.DType.BOOLEAN) and self._kind != "postgres":
                raise InputError("this database has no cast to BOOLEAN; write a comparison")


def _suffixes(group: exp.Group) -> list[exp.Expr]:
    return [*(group.args.get("rollup") or ()), *(group.args.get("cube") or ())]


def _order_as_numbers(sides: list[exp.Expr]) -> None:
    """Against a text, SQLite would make a text of the number, and put 12 before 9."""
    for side in sides if any(each.is_number for each in sides) else ():
        if not side.is_number:
            side.replace(cast := exp.Cast(to=exp.DataType(this=exp.DType.USERDEFINED, kind="NUMERIC")))
            cast.set("this", side)


def _is_date(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(exp.DType.DATE)
    is_call = isinstance(node, exp.Anonymous) and node.name.upper() in _DATE_FUNCTIONS
    return is_call or isinstance(node, exp.CurrentDate)


@cache
def _parser_class(dialect: str) -> type[Parser]:
    return parser_that_reads(dialect, AS_TRANSLATED.__contains__)


@cache
def _generator_class(dialect: str, kind: DatabaseKind) -> type[Generator]:
    base, spark = Dialect.get_or_raise(kind).generator_class, Dialect.get_or_raise("spark").parser_class
    rules = rules_for(dialect, kind)

    def call(generator: Generator, node: exp.Anonymous) -> str:
        if (name := node.name.upper()) in rules:
            return apply_rule(generator, node, rules[name])
        # sqlglot makes calls of its own as it translates. Only those that were written have a place in the text.
        if node.meta and (name in spark.FUNCTIONS or name in spark.FUNCTION_PARSERS):
            raise InputError(f"{node.name} has no translation for this database; {_OWN_DIALECT}")
        return generator.anonymous_sql(node)

    transforms: _Transforms = {exp.Anonymous: call, exp.TryCast: lambda generator, node: _cast(generator, node, kind)}
    own = {"postgres": _POSTGRES, "mysql": _MYSQL, "sqlite": _SQLITE}[kind]
    return type(base.__name__, (base,), {"TRANSFORMS": base.TRANSFORMS | transforms | own})


def _cast(generator: Generator, cast: exp.TryCast, kind: DatabaseKind) -> str:
    """None of them has a cast that gives NULL. Of a text that is no number, MySQL and SQLite would make 0."""
    value, to = cast.this, cast.to
    if _is_condition(value) and to.is_type(*exp.DataType.TEXT_TYPES):
        return f"CASE ({generator.sql(value)}) WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END"
    if not to.is_type(*exp.DataType.NUMERIC_TYPES) or _is_condition(value):
        return generator.sql(exp.Cast(this=value.copy(), to=to.copy()))
    text = fitted = generator.sql(value)
    is_whole = to.is_type(*exp.DataType.INTEGER_TYPES)
    if is_whole and kind != "sqlite":  # Hive cuts the fraction off, and these would round it.
        fitted = f"{'TRUNCATE' if kind == 'mysql' else 'TRUNC'}(CAST({text} AS DECIMAL(65, 30)), 0)"
    elif kind == "sqlite" and to.is_type(exp.DType.DECIMAL):
        fitted = f"round({text}, {to.expressions[1].name if len(to.expressions) > 1 else 0})"
    plain = generator.sql(exp.Cast(this=exp.Var(this=fitted), to=to.copy()))
    if kind == "postgres" or (kind == "sqlite" and value.find(exp.Rand)):  # Two random numbers are never equal.
        return plain
    if kind == "sqlite":  # Beside a number, it reads a text as one only if all of the text is.
        return f"CASE WHEN CAST({text} AS NUMERIC) = ({text}) THEN {plain} END"
    # What is neither a text nor spelt as a number is a time, of which MySQL would make 20260305102030.
    return (
        f"CASE WHEN REGEXP_INSTR(CAST({text} AS CHAR), '{_NUMBER}') THEN {plain}"
        f" WHEN CHARSET({text}) = 'binary' THEN FLOOR(UNIX_TIMESTAMP({text})) END"
    )


def _is_condition(node: exp.Expr) -> bool:
    return isinstance(node.unnest(), exp.Predicate | exp.Connector | exp.Not | exp.Boolean)


def _glob(generator: Generator, like: exp.Like) -> str:
    """SQLite's LIKE ignores letter case."""
    if not like.expression.is_string or isinstance(like.parent, exp.Escape):
        raise InputError("on SQLite the pattern of LIKE must be a constant, without ESCAPE")

    def respell(match: re.Match[str]) -> str:
        return {"%": "*", "_": "?"}.get(match[0]) or re.sub(r"[*?\[]", r"[\g<0>]", match[0][-1])

    pattern = exp.Literal.string(re.sub(r"\\?.", respell, like.expression.name, flags=re.DOTALL))
    return f"{generator.sql(like.this)} {'NOT ' * bool(like.args.get('negate'))}GLOB {generator.sql(pattern)}"


_POSTGRES: _Transforms = {
    exp.RegexpLike: lambda generator, node: (
        f"({generator.sql(node.this)} ~ {postgres_pattern(generator.sql(node.expression))})"
    ),
}
_MYSQL: _Transforms = {
    exp.Div: lambda generator, node: quotient(generator.sql(node.this), generator.sql(node.expression)),
    exp.RegexpLike: lambda generator, node: (
        f"({generator.sql(node.this)} REGEXP concat('(?-i)', {generator.sql(node.expression)}))"
    ),
    **dict.fromkeys(
        (exp.BitwiseNot, exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor),
        lambda generator, node: f"CAST({getattr(generator, f'{node.key}_sql')(node)} AS SIGNED)",
    ),
}
_SQLITE: _Transforms = {
    exp.Like: _glob,
    exp.Mod: lambda generator, node: sqlite_remainder(generator.sql(node.this), generator.sql(node.expression)),
    **dict.fromkeys((exp.Floor, exp.Ceil), lambda generator, node: f"CAST({generator.ceil_floor(node)} AS INTEGER)"),
}
