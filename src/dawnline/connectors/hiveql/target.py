"""The interface that a database implements to run parsed Hive statements, with the SQL that all databases share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import ClassVar, NamedTuple
from uuid import uuid4

from sqlglot import exp

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.base.steps import SkippedStep, SqlSession, SqlStep, Step
from dawnline.connectors.hiveql.catalog import HiveColumn, TableLayout
from dawnline.connectors.hiveql.queries import HiveTranspiler
from dawnline.connectors.hiveql.statements import Insert, PartitionSpec, TableDefinition, TableElement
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
        loads = [_Load(self, session, insert) for insert in inserts]
        # The name is random because MySQL keeps the temporary table of a failed load.
        staged = {load: load.stage(f"dawnline_{uuid4().hex}") for load in [each for each in loads if each.is_needed()]}
        if not staged:
            return StatementResult(note="nothing to do: the partition exists")
        replaced = sum(load.clear(rows) for load, rows in staged.items())
        written = sum(load.write(rows) for load, rows in staged.items())
        overwrites = any(insert.overwrites for insert in inserts)
        return StatementResult(written, note=f"{replaced:,} replaced" if overwrites else "")


def unsupported() -> InputError:
    return InputError(Message("hiveql.unsupported_statement"))


class _Load:
    def __init__(self, target: HiveTarget, session: SqlSession, insert: Insert) -> None:
        self._target, self._session, self._insert = target, session, insert
        self._table = target.table_sql(insert.table)
        self._layout = layout = target.read_layout(session, insert.table)
        partitions = insert.partition_columns(layout)
        constants = {layout.column(term.column): term.constant for term in insert.spec if term.constant}
        self._static = {column: target.constant_sql(constant, column) for column, constant in constants.items()}
        self._dynamic = [column for column in partitions if column not in constants]
        self._selected = target.condition(layout, insert.spec)

    def is_needed(self) -> bool:
        query = f"SELECT 1 FROM {self._table} WHERE {self._selected} LIMIT 1"
        return not (self._insert.if_not_exists and self._session.rows(query))

    def stage(self, name: str) -> Staged:
        return self._target.stage(self._session, self._insert, self._layout, name)

    def clear(self, staged: Staged) -> int:
        if not self._insert.overwrites:
            return 0
        selected = self._selected
        if dynamic := {self._target.quote(column.name): staged.values[column] for column in self._dynamic}:
            written = ", ".join(f"{value} AS {name}" for name, value in dynamic.items())
            partitions = f"SELECT DISTINCT {written} FROM {staged.table} AS stage"
            selected += f" AND {self._target.in_partitions(self._table, list(dynamic), partitions)}"
        return self._session.execute(f"DELETE FROM {self._table} WHERE {selected}") or 0

    def write(self, staged: Staged) -> int:
        values = staged.values | self._static
        columns = ", ".join(self._target.quote(column.name) for column in values)
        rows = f"SELECT {', '.join(values.values())} FROM {staged.table} AS stage"
        count = self._session.execute(f"INSERT INTO {self._table} ({columns}) {rows}")
        self._session.execute(f"{self._target.drop_stage} {staged.table}")
        return count or 0
