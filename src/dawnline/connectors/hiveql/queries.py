"""Translates Hive queries with sqlglot, and fixes or refuses the parts whose result would change."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, partial
from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.generator import Generator
from sqlglot.parser import Parser

from dawnline.connectors.hiveql.functions import Rules, apply_rule
from dawnline.connectors.hiveql.tables import Namespace
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql import translation
from dawnline.sql.tokens.quoting import TableName

Transforms = dict[type[exp.Expr], Callable[..., str]]

_ALIASES = {"SUBSTRING": "SUBSTR", "DAYOFMONTH": "DAY"}
_MAX_CALL_CHARACTERS = 1_000_000
"""Some rules repeat an argument, so the text of nested calls can double at each level."""


class HiveTranspiler(ABC):
    """Each target database has a subclass. `dialect` is the script's dialect: Hive's, or a relative such as Spark's."""

    sql_dialect: ClassVar[str]
    """The name of the target's dialect in sqlglot."""
    transforms: ClassVar[Transforms]
    """Replaces sqlglot's SQL for these types of node."""
    trusted_functions: ClassVar[frozenset[str] | None] = None
    """If set, sqlglot translates only these functions, and other built-in functions without a rule are refused."""

    def __init__(self, dialect: str, names: Namespace) -> None:
        self.names = names
        self._dialect = dialect

    @staticmethod
    @abstractmethod
    def rules(dialect: str) -> Rules:
        """Returns the rules for the functions that sqlglot would translate wrongly."""

    @abstractmethod
    def fix(self, node: exp.Expr) -> None:
        """Changes or refuses a node that would give another result on the target."""

    @abstractmethod
    def qualify(self, table: exp.Table, name: TableName) -> None:
        """Makes a table node refer to `name`."""

    @classmethod
    def fold_name(cls, name: str) -> str:
        """Returns the name under which the target stores a name from the script. Hive ignores letter case."""
        return name

    @classmethod
    def literal(cls, text: str) -> str:
        return exp.Literal.string(text).sql(cls.sql_dialect)

    def parse(self, text: str) -> exp.Expr:
        return translation.parse(text, self._dialect, _parser_class(type(self), self._dialect))

    def generate(self, tree: exp.Expr) -> str:
        defined = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for node in list(tree.walk()):
            if isinstance(node, exp.Table) and _is_stored(node, defined):
                self.qualify(node, self.names.resolve([part.name for part in node.parts]))
            _fix_for_every_target(node)
            self.fix(node)
        return self.write(tree)

    def write(self, tree: exp.Expr) -> str:
        return translation.generate(tree, _generator_class(type(self), self._dialect), self.sql_dialect)

    def query(self, text: str, *, may_write: bool = False) -> str:
        """Translates a query or, with `may_write`, also an UPDATE, DELETE or MERGE."""
        tree = self.parse(text)
        writes = isinstance(tree, exp.Update | exp.Delete | exp.Merge)
        if not isinstance(tree, exp.Query | exp.Values) and not (may_write and writes):
            raise InputError(Message("hiveql.not_a_query"))
        return self.generate(tree)


def _is_stored(table: exp.Table, defined: set[str]) -> bool:
    """Whether the node names a real table, and not a function or a WITH clause."""
    return isinstance(table.this, exp.Identifier) and (bool(table.db) or table.name.lower() not in defined)


def _rules(transpiler: type[HiveTranspiler], dialect: str) -> Rules:
    rules = transpiler.rules(dialect)
    return rules | {alias: rules[name] for alias, name in _ALIASES.items() if name in rules}


@cache
def _parser_class(transpiler: type[HiveTranspiler], dialect: str) -> type[Parser]:
    """Returns a parser that leaves the calls which sqlglot must not translate as `exp.Anonymous` nodes."""
    base, rules = Dialect.get_or_raise(dialect).parser_class, _rules(transpiler, dialect)
    trusted = transpiler.trusted_functions or {*base.FUNCTIONS, *base.FUNCTION_PARSERS} - set(rules)
    tables = {
        table: {name: build for name, build in getattr(base, table).items() if name in trusted}
        for table in ("FUNCTIONS", "FUNCTION_PARSERS")
    }
    tables["FUNCTION_PARSERS"].setdefault("SUBSTRING", _substring_as_call)
    return type(base.__name__, (base,), tables)


def _substring_as_call(parser: Parser) -> exp.Anonymous:
    """The arguments of SUBSTRING may also be written as `FROM 2 FOR 3`."""
    read = Parser.FUNCTION_PARSERS["SUBSTRING"](parser)
    return exp.Anonymous(this="substring", expressions=list(read.iter_expressions()))


@cache
def _generator_class(transpiler: type[HiveTranspiler], dialect: str) -> type[Generator]:
    base, rules = Dialect.get_or_raise(transpiler.sql_dialect).generator_class, _rules(transpiler, dialect)
    spark = Dialect.get_or_raise("spark").parser_class

    def call(generator: Generator, node: exp.Anonymous) -> str:
        if (name := node.name.upper()) in rules:
            arguments = [generator.sql(argument) for argument in node.expressions]
            if (rule := rules[name].get(len(arguments), rules[name].get(None))) is None:
                raise InputError(Message("hiveql.wrong_argument_count", function=node.name, count=len(arguments)))
            return limit_length(apply_rule(rule, *arguments))
        # Only the calls from the script have `meta`. sqlglot adds calls of its own as it translates.
        if transpiler.trusted_functions and node.meta and (name in spark.FUNCTIONS or name in spark.FUNCTION_PARSERS):
            raise InputError(Message("hiveql.unsupported_function", function=node.name))
        return generator.anonymous_sql(node)

    return type(base.__name__, (base,), {"TRANSFORMS": base.TRANSFORMS | {exp.Anonymous: call} | transpiler.transforms})


def _fix_for_every_target(node: exp.Expr) -> None:
    match node:
        case exp.Hint():
            node.pop()
        case exp.Sort() | exp.Cluster() if isinstance(node.parent, exp.Query):
            # Sort all rows. These clauses allow that order, and scripts rely on it when they use LIMIT.
            ascending = partial(exp.Ordered, nulls_first=True)
            keys = [key if isinstance(key, exp.Ordered) else ascending(this=key) for key in node.expressions]
            node.parent.set("order", exp.Order(expressions=keys))
            node.pop()
        case exp.Add() if isinstance(step := node.this, exp.Interval) and not isinstance(node.expression, exp.Interval):
            node.set("this", node.expression)
            node.set("expression", step)
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE() if isinstance(node.this, exp.Tuple):
            raise InputError(Message("hiveql.row_comparison"))
        case exp.DataType() if node.this == exp.DType.DECIMAL and not node.expressions:
            node.set("expressions", [exp.DataTypeParam(this=exp.Literal.number(digits)) for digits in (10, 0)])


def moves_by_days(node: exp.Add | exp.Sub) -> bool:
    step = node.expression
    return isinstance(step, exp.Interval) and step.text("unit").upper().rstrip("S") in ("DAY", "WEEK", "MONTH", "YEAR")


def wrap(node: exp.Expr, wrapper: exp.Expr) -> None:
    node.replace(wrapper)
    wrapper.set("this", node)


def limit_length(sql: str) -> str:
    if len(sql) > _MAX_CALL_CHARACTERS:
        raise InputError(Message("sql.nested_too_deeply"))
    return sql
