"""INSERT INTO and INSERT OVERWRITE, alone or several from one source."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from dawnline.connectors.base.results import INTEGER_TYPES, StatementResult
from dawnline.connectors.base.steps import QUERY_WORDS, FunctionStep
from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.connectors.hiveql.catalog import HiveColumn, TableLayout, listed, mark_partitions, read_layout
from dawnline.connectors.hiveql.functions import without_fraction
from dawnline.connectors.hiveql.partitions import Spec, condition, read_spec
from dawnline.connectors.hiveql.queries import HiveTranspiler
from dawnline.errors import InputError
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName
from dawnline.sql.tokens.words import WordReader

_AFTER_FROM = frozenset(
    {"LATERAL", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "CLUSTER", "DISTRIBUTE", "SORT", "LIMIT"}
)


@dataclass(frozen=True, slots=True)
class Insert:
    table: TableName
    overwrites: bool
    spec: Spec
    if_not_exists: bool
    columns: tuple[str, ...]
    query: str


def read_inserts(statement: WordReader, translator: HiveTranspiler) -> FunctionStep:
    inserts = parse_inserts(statement, translator)
    return FunctionStep(partial(_load, inserts), tuple(insert.table for insert in inserts))


def parse_inserts(statement: WordReader, translator: HiveTranspiler) -> list[Insert]:
    """`[WITH ...] [FROM source] INSERT ... [INSERT ...]`"""
    with_clause = statement.until({"FROM", "INSERT"}).rest
    source = statement.until({"INSERT"}).rest
    inserts = []
    while statement.accept("INSERT"):
        inserts.append(_read_insert(statement.until({"INSERT"}), with_clause, source, translator))
    if len(inserts) > 1 and not source:
        raise InputError("it holds several INSERTs; put a semicolon between them")
    return inserts


def _read_insert(clause: WordReader, with_clause: str, source: str, translator: HiveTranspiler) -> Insert:
    overwrites = clause.peek() == "OVERWRITE"
    clause.expect("OVERWRITE", "INTO")
    if overwrites and clause.accept("DIRECTORY", "LOCAL DIRECTORY"):
        raise InputError("this database has no directories; write files with a sync task, or DuckDB's COPY ... TO")
    clause.accept("TABLE")
    table = translator.names.resolve(clause.name())
    spec = read_spec(clause) if clause.accept("PARTITION") else ()
    if_not_exists = clause.accept("IF NOT EXISTS")
    if if_not_exists and not (spec and all(term.constant for term in spec)):
        raise InputError("IF NOT EXISTS needs a PARTITION clause that gives every column a value")
    has_columns = clause.peek() == "(" and clause.peek(1) not in QUERY_WORDS
    columns = tuple(map(_read_column, clause.group().items())) if has_columns else ()
    if clause.peek() not in QUERY_WORDS:
        raise clause.unexpected()
    if source:
        query = f"{with_clause} {clause.until(_AFTER_FROM).rest} {source} {clause.rest}"
    else:
        query = f"{with_clause} SELECT * FROM ({clause.rest}) AS inserted" if with_clause else clause.rest
    return Insert(table, overwrites, spec, if_not_exists, columns, translator.query(query))


def _read_column(item: WordReader) -> str:
    name = item.identifier()
    item.finish()
    return name


class InsertPlan(Protocol):
    def is_skipped(self) -> bool: ...

    def stage(self) -> None: ...

    def clear(self) -> int: ...

    def write(self) -> int: ...


def run_loads(inserts: list[Insert], loads: Iterable[InsertPlan]) -> StatementResult:
    """Every query runs before any table changes, so that each reads the rows as they were."""
    loads = [load for load in loads if not load.is_skipped()]
    if not loads:
        return StatementResult(note="nothing to do: the partition exists")
    for load in loads:
        load.stage()
    replaced = sum(load.clear() for load in loads)
    written = sum(load.write() for load in loads)
    return StatementResult(
        written, note=f"{replaced:,} replaced" if any(insert.overwrites for insert in inserts) else ""
    )


def _load(inserts: list[Insert], session: DuckDbSession) -> StatementResult:
    return run_loads(inserts, [_Load(session, insert, number) for number, insert in enumerate(inserts)])


class _Load:
    def __init__(self, session: DuckDbSession, insert: Insert, number: int) -> None:
        self._session = session
        self._insert = insert
        self._stage = TableName(TEMPORARY, MAIN, f"dawnline_stage_{number}")
        self._layout = layout = read_layout(session, insert.table)
        self._partitions = partition_columns(layout, insert.spec)
        terms = {layout.column(term.column): term for term in insert.spec}
        self._values = {column: term.value(column) for column, term in terms.items() if term.constant}
        """What each column gets: a static partition column its constant, and the others a column of the stage."""
        self._dynamic = [column for column in self._partitions if column not in self._values]

    def is_skipped(self) -> bool:
        return self._insert.if_not_exists and bool(
            self._session.rows(f"SELECT 1 FROM {self._insert.table.sql} WHERE {self._static_condition()} LIMIT 1")
        )

    def stage(self) -> None:
        targets = filled_columns(self._insert, self._layout)
        self._session.execute(f"CREATE TEMP TABLE {self._stage.sql} AS {self._insert.query}")
        sources = read_layout(self._session, self._stage).columns
        if len(sources) != len(targets):
            raise InputError(
                f'table "{self._insert.table.name}" takes {len(targets)} columns here ({listed(targets)}),'
                f" and the query gives {len(sources)}"
            )
        self._values |= {target: _converted(source, target) for source, target in zip(sources, targets, strict=True)}
        # A table that was made in another dialect is partitioned from the first time that it is written as such.
        mark_partitions(self._session, self._insert.table, self._partitions)

    def clear(self) -> int:
        if not self._insert.overwrites:
            return 0
        selected = self._static_condition()
        if self._dynamic:
            written = ", ".join(f"{self._values[column]} AS {column.sql}" for column in self._dynamic)
            same = " AND ".join(f"written.{c.sql} IS NOT DISTINCT FROM target.{c.sql}" for c in self._dynamic)
            partitions = f"SELECT DISTINCT {written} FROM {self._stage.sql} AS stage"
            selected += f" AND EXISTS (SELECT 1 FROM ({partitions}) AS written WHERE {same})"
        return self._session.execute(f"DELETE FROM {self._insert.table.sql} AS target WHERE {selected}") or 0

    def write(self) -> int:
        columns = ", ".join(column.sql for column in self._values)
        rows = f"SELECT {', '.join(self._values.values())} FROM {self._stage.sql} AS stage"
        count = self._session.execute(f"INSERT INTO {self._insert.table.sql} ({columns}) {rows}")
        self._session.execute(f"DROP TABLE {self._stage.sql}")
        return count or 0

    def _static_condition(self) -> str:
        return condition(self._layout, self._insert.spec)


def filled_columns(insert: Insert, layout: TableLayout) -> list[HiveColumn]:
    """The columns that the query fills, by position."""
    partitions = partition_columns(layout, insert.spec)
    static = [layout.column(term.column) for term in insert.spec if term.constant]
    dynamic = [column for column in partitions if column not in static]
    if not insert.columns:
        if not insert.spec:
            return layout.columns
        return [column for column in layout.columns if column not in partitions] + dynamic
    named = [layout.column(name) for name in insert.columns]
    if len({*named, *static}) < len(named) + len(static):
        raise InputError("its list of columns names one twice, or one that the PARTITION clause gives a value")
    if not insert.spec and not insert.overwrites:
        return named
    return named + [column for column in dynamic if column not in named]


def partition_columns(layout: TableLayout, spec: Spec) -> list[HiveColumn]:
    """Without a PARTITION clause, all of the table's are dynamic."""
    if not spec:
        return layout.partitions
    named = [layout.partition_column(term.column) for term in spec]
    partitions = layout.partitions or [column for column in layout.columns if column in named]
    dynamic = [column for column, term in zip(named, spec, strict=True) if term.constant is None]
    if len(named) < len(partitions) or dynamic != [column for column in partitions if column in dynamic]:
        raise InputError(
            f'the PARTITION clause must name {listed(partitions)}, as table "{layout.table.name}" has them'
        )
    return partitions


def _converted(source: HiveColumn, target: HiveColumn) -> str:
    value = f"stage.{source.sql}"
    if target.type in INTEGER_TYPES and source.type not in INTEGER_TYPES:
        return without_fraction(value, "CAST", target.type)
    return f"CAST({value} AS {target.type})"
