"""PARTITION clauses, and the statements that list and empty partitions."""

from dataclasses import dataclass

from sqlglot.tokenizer_core import TokenType

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.connectors.hiveql.catalog import HiveColumn, TableLayout, read_layout
from dawnline.errors import InputError
from dawnline.sql.tokens.quoting import TableName, literal
from dawnline.sql.tokens.words import WordReader

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_EQUALS = "IS NOT DISTINCT FROM"
_COMPARISONS = {"=": _EQUALS, "==": _EQUALS, "!=": "<>", "<>": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


@dataclass(frozen=True, slots=True)
class PartitionTerm:
    column: str
    comparison: str = _EQUALS
    constant: str | None = None
    """As SQL. None where only the column is named."""

    def value(self, column: HiveColumn) -> str:
        return f"CAST({self.constant} AS {column.type})"


Spec = tuple[PartitionTerm, ...]


def read_spec(statement: WordReader, *, ranges: bool = False) -> Spec:
    """The parentheses after the word PARTITION."""
    spec = tuple(_read_term(item, ranges=ranges) for item in statement.group().items())
    if not ranges and len({term.column.lower() for term in spec}) < len(spec):
        raise InputError("its PARTITION clause names a column twice")
    return spec


def condition(layout: TableLayout, spec: Spec) -> str:
    """True of the rows in the partitions that the terms with a value select."""
    columns = [layout.partition_column(term.column) for term in spec]
    tests = [
        f"{column.sql} {term.comparison} {term.value(column)}"
        for term, column in zip(spec, columns, strict=True)
        if term.constant is not None
    ]
    return " AND ".join(tests) or "true"


def empty_partitions(table: TableName, specs: list[Spec], session: DuckDbSession) -> StatementResult:
    layout = read_layout(session, table)
    selected = " OR ".join(f"({condition(layout, spec)})" for spec in specs)
    return StatementResult(session.execute(f"DELETE FROM {table.sql} WHERE {selected}"))


def add_partitions(table: TableName, specs: list[Spec], session: DuckDbSession) -> StatementResult:
    layout = read_layout(session, table)
    for spec in specs:
        condition(layout, spec)
    return StatementResult(note="nothing to do: a partition exists as soon as it has rows")


def show_partitions(table: TableName, spec: Spec, session: DuckDbSession) -> StatementResult:
    layout = read_layout(session, table)
    if not layout.partitions:
        raise InputError(f'table "{table.name}" is not partitioned')
    path = " || '/' || ".join(
        f"{literal(f'{column.name}=')} || coalesce(CAST({column.sql} AS VARCHAR), '{_NULL_PARTITION}')"
        for column in layout.partitions
    )
    query = f'SELECT DISTINCT {path} AS "partition" FROM {table.sql} WHERE {condition(layout, spec)} ORDER BY 1'
    return session.preview(query)


def _read_term(item: WordReader, *, ranges: bool) -> PartitionTerm:
    column = item.identifier()
    if item.done and not ranges:
        return PartitionTerm(column)
    comparison = _COMPARISONS.get(item.peek() or "")
    if comparison is None or (comparison != _EQUALS and not ranges):
        raise item.unexpected()
    item.take()
    written = item.rest
    constant = _read_constant(item)
    if constant is None or not item.done:
        raise InputError(f"the value of partition column {column} must be one string or number, and {written} is not")
    return PartitionTerm(column, comparison, constant)


def _read_constant(item: WordReader) -> str | None:
    """Always a text, as in Hive: `hour=05` in a column of strings is not the partition `hour=5`."""
    sign = "-" if item.accept("-") else ""
    item.accept("DATE", "TIMESTAMP")
    word = item.take()
    if word.kind == TokenType.NUMBER:
        return literal(sign + word.text)
    if sign:
        return None
    if word.kind == TokenType.NULL or word.text == _NULL_PARTITION:
        return "NULL"
    if word.kind in (TokenType.TRUE, TokenType.FALSE):
        return literal(word.text.lower())
    return literal(word.text) if word.kind == TokenType.STRING else None
