"""The interface that a database implements to run parsed Hive statements, with the SQL that all databases share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import ClassVar, NamedTuple
from uuid import uuid4

from sqlglot import exp

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.base.steps import SkippedStep, SqlSession, SqlStep, Step
from dawnline.connectors.hiveql.queries import HiveTranspiler
from dawnline.connectors.hiveql.tables import (
    HiveColumn,
    Insert,
    PartitionSpec,
    TableDefinition,
    TableElement,
    TableLayout,
)
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import MAIN, TableName

NO_SETTING = SkippedStep("it changes no setting of this database")


class HiveFeature(Enum):
    """Statements that are refused unless the target lists them."""

    DESCRIBE = auto()
    DROP_DATABASE = auto()
    RENAME_TABLE = auto()
    REPLACE_TABLE = auto()
    VIEW_OPTIONS = auto()
    """Anything more than `CREATE [OR REPLACE] VIEW name AS query`."""


class Staged(NamedTuple):
    """The rows of an INSERT's query, in a temporary table."""

    table: str
    values: dict[HiveColumn, str]
    """For each column that the query fills, the SQL that reads its value. The table has the alias `stage`."""


class HiveTarget(ABC):
    """Writes and runs the SQL of one kind of database for statements that `HiveScript` has parsed. It has no state."""

    transpiler: ClassVar[type[HiveTranspiler]]
    features: ClassVar[frozenset[HiveFeature]] = frozenset()
    drop_stage: ClassVar[str] = "DROP TABLE"
    time_zone_setting: ClassVar[str] = "TimeZone"

    @abstractmethod
    def read_layout(self, session: SqlSession, table: TableName) -> TableLayout:
        """Reads a table's columns. Raises the database's own error if there is no such table."""

    @abstractmethod
    def check_table(self, definition: TableDefinition) -> None:
        """Refuses, before the script runs, a table that this database cannot create."""

    @abstractmethod
    def create_table(self, table: TableName, definition: TableDefinition, session: SqlSession) -> StatementResult: ...

    @abstractmethod
    def stage(self, session: SqlSession, insert: Insert, layout: TableLayout, name: str) -> Staged:
        """Runs the query of an INSERT into a new temporary table called `name`."""

    def lock_tables(self, session: SqlSession, tables: set[TableName], log: Callable[[str], None]) -> None:  # noqa: B027
        """Waits for other scripts that write these tables, in any process, and holds the locks until the session ends.

        A DELETE does not see another transaction's uncommitted rows, so two overwrites at once would both be kept.
        Take the locks in sorted order, to prevent deadlocks. A database that locks its whole file needs none.
        """

    def sql(self, text: str) -> SqlStep:
        return SqlStep(text, self.transpiler.sql_dialect)

    def quote(self, name: str) -> str:
        """Quotes a name exactly as given, such as a name that was read from the database."""
        return exp.to_identifier(name, quoted=True).sql(self.transpiler.sql_dialect)

    def name_sql(self, name: str) -> str:
        """Quotes a name that was written in the script."""
        return self.quote(self.transpiler.fold_name(name))

    def schema_sql(self, catalog: str, schema: str) -> str:
        return self.name_sql(schema)

    def table_sql(self, table: TableName) -> str:
        """Hive's default database is the database of the connection."""
        return ".".join(map(self.name_sql, [table.name] if table.schema == MAIN else [table.schema, table.name]))

    def constant_sql(self, constant: str, column: HiveColumn) -> str:
        return constant

    def set_time_zone(self, zone: str) -> Step:
        return self.sql(f"SET {self.time_zone_setting} = {self.transpiler.literal(zone)}")

    def use(self, catalog: str, schema: str) -> Step:
        return SkippedStep("the later statements name that database")

    def create_database(self, catalog: str, schema: str, *, if_not_exists: bool) -> Step:
        return self.sql(f"CREATE SCHEMA {'IF NOT EXISTS ' * if_not_exists}{self.schema_sql(catalog, schema)}")

    def skip_alter(self, table: TableName, specs: list[PartitionSpec], reason: str) -> Step:
        """Returns the step for an ALTER TABLE that changes nothing on this database."""
        return SkippedStep(reason)

    def add_columns(self, table: TableName, elements: list[TableElement]) -> Step:
        raise unsupported()

    def show_databases(self) -> Step:
        raise unsupported()

    def show_tables(self, catalog: str, schema: str) -> Step:
        raise unsupported()

    def show_partitions(self, table: TableName, spec: PartitionSpec) -> Step:
        raise unsupported()

    def condition(self, layout: TableLayout, spec: PartitionSpec) -> str:
        """Returns a WHERE condition for the partitions that the terms with a value select."""
        tests = []
        for term in spec:
            column = layout.partition_column(term.column)
            if (term.comparison, term.constant) == ("=", "NULL"):
                tests.append(f"{self.quote(column.name)} IS NULL")
            elif term.constant:
                tests.append(f"{self.quote(column.name)} {term.comparison} {self.constant_sql(term.constant, column)}")
        return " AND ".join(tests) or "1 = 1"

    def in_partitions(self, table: str, columns: list[str], partitions: str) -> str:
        """Returns a WHERE condition for the rows of `table` whose `columns` equal a row of the query `partitions`."""
        pairs = [(f"written.{name}", f"{table}.{name}") for name in columns]
        same = " AND ".join(f"({new} = {old} OR ({new} IS NULL AND {old} IS NULL))" for new, old in pairs)
        return f"EXISTS (SELECT 1 FROM ({partitions}) AS written WHERE {same})"

    def empty_partitions(self, table: TableName, specs: list[PartitionSpec], session: SqlSession) -> StatementResult:
        layout = self.read_layout(session, table)
        selected = " OR ".join(f"({self.condition(layout, spec)})" for spec in specs)
        return StatementResult(session.execute(f"DELETE FROM {self.table_sql(table)} WHERE {selected}"))

    def load(self, inserts: list[Insert], session: SqlSession) -> StatementResult:
        """Runs the INSERTs of one statement. All queries run before any table changes, so each reads the old rows."""
        loads = [(insert, self.read_layout(session, insert.table)) for insert in inserts]
        loads = [load for load in loads if self._is_needed(session, *load)]
        if not loads:
            return StatementResult(note="nothing to do: the partition exists")
        # The name is random because MySQL keeps the temporary table of a failed load.
        staged = [(*load, self.stage(session, *load, f"dawnline_{uuid4().hex}")) for load in loads]
        replaced = sum(self._clear(session, *load) for load in staged)
        written = sum(self._write(session, *load) for load in staged)
        overwrites = any(insert.overwrites for insert in inserts)
        return StatementResult(written, note=f"{replaced:,} replaced" if overwrites else "")

    def _is_needed(self, session: SqlSession, insert: Insert, layout: TableLayout) -> bool:
        insert.partition_columns(layout)  # Called only to refuse a wrong PARTITION clause.
        query = f"SELECT 1 FROM {self.table_sql(insert.table)} WHERE {self.condition(layout, insert.spec)} LIMIT 1"
        return not (insert.if_not_exists and session.rows(query))

    def _clear(self, session: SqlSession, insert: Insert, layout: TableLayout, staged: Staged) -> int:
        if not insert.overwrites:
            return 0
        table, selected = self.table_sql(insert.table), self.condition(layout, insert.spec)
        if dynamic := {self.quote(column.name): staged.values[column] for column in insert.dynamic_columns(layout)}:
            written = ", ".join(f"{value} AS {name}" for name, value in dynamic.items())
            partitions = f"SELECT DISTINCT {written} FROM {staged.table} AS stage"
            selected += f" AND {self.in_partitions(table, list(dynamic), partitions)}"
        return session.execute(f"DELETE FROM {table} WHERE {selected}") or 0

    def _write(self, session: SqlSession, insert: Insert, layout: TableLayout, staged: Staged) -> int:
        static = {column: self.constant_sql(constant, column) for column, constant in insert.constants(layout).items()}
        values = staged.values | static
        columns = ", ".join(self.quote(column.name) for column in values)
        rows = f"SELECT {', '.join(values.values())} FROM {staged.table} AS stage"
        count = session.execute(f"INSERT INTO {self.table_sql(insert.table)} ({columns}) {rows}")
        session.execute(f"{self.drop_stage} {staged.table}")
        return count or 0


def unsupported() -> InputError:
    return InputError(Message("hiveql.unsupported_statement"))
