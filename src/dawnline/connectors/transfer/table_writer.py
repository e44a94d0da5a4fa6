"""The interface for loading a table, with the SQL that most databases share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, NamedTuple

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.locks import waiting
from dawnline.connectors.base.stage import Handle, Stage
from dawnline.connectors.transfer.batches import ColumnMapping, RowBatch
from dawnline.connectors.transfer.names import table_parts, table_sql
from dawnline.connectors.transfer.types import ColumnType, TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import identifier

LINE = "_dawnline_line"
"""The column of a staging table that holds each row's position in the source."""


class RowRefusedError(Exception):
    """The database refused one of the rows, and wrote none of them."""


class SelfReference(NamedTuple):
    """A foreign key from a table to itself."""

    columns: Sequence[str]
    referenced: Sequence[str]
    cascades: bool
    """Deleting a row also deletes or changes the rows that refer to it."""


class TableWriter(ABC):
    """Everything between `begin` and `commit` is one transaction. Closing the session rolls it back."""

    indexes_key: ClassVar[bool] = True

    def __init__(self, handle: Handle, written: str, stage: Stage) -> None:
        self.connector = handle.connector
        self.driver = handle.driver
        self.committing = handle.committing
        self.written = written
        self.parts = table_parts(written, lowercase=self.connector.lowercases_names)
        self.sql = self.qualified(self.parts)
        self.staging = "_dawnline_staging"
        self.stop = stage.stop
        self.log = stage.log
        self.timezone = stage.timezone
        self.generated: list[str] = []
        """The columns that the database computes. `columns` finds them."""

    @abstractmethod
    def begin(self) -> None:
        """Waits for other loads of the table, and then starts a transaction that sees what they wrote."""

    @abstractmethod
    def columns(self) -> list[TargetColumn] | None:
        """Returns the columns that can be written, or None if there is no such table."""

    @abstractmethod
    def type_sql(self, kind: ColumnType, key_columns: int) -> str:
        """Returns the SQL type for a new column. For a key column, `key_columns` is the size of the key; else 0."""

    @abstractmethod
    def encode(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> Any:
        """Encodes rows for `insert`, as a value with Arrow's `slice`. This runs on another thread."""

    @abstractmethod
    def insert(self, table: str, mappings: Sequence[ColumnMapping], rows: Any) -> None: ...

    def find_unfit_rows(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> dict[int, str]:
        """Finds the rows that fit their types but that this database would change or fail on, with the reasons."""
        return {}

    def refusal(self, error: Exception) -> str | None:
        """Returns the reason if the error is about a row's values, or else None."""
        return None

    def cascading_tables(self) -> list[str]:
        """Returns the other tables that a DELETE on this table cascades to."""
        return []

    def self_references(self) -> list[SelfReference]:
        return []

    def cascades_beyond(self, condition: str) -> bool:
        """Whether deleting these rows would delete or change other rows of this table."""
        for columns, referenced, cascades in self.self_references():
            parents = f"SELECT {self.listed(referenced)} FROM {self.sql} WHERE ({condition})"
            others = f"SELECT 1 FROM {self.sql} WHERE ({condition}) IS NOT TRUE"
            if cascades and self.rows(f"{others} AND ({self.listed(columns)}) IN ({parents}) LIMIT 1"):
                return True
        return False

    def needs_staging(self, mappings: Sequence[ColumnMapping]) -> bool:
        return False

    def run(self, sql: str) -> int:
        """Runs a statement, and returns the number of rows that it changed."""
        count: int = self._execute(sql).rowcount
        return count

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return list(self._execute(sql, values).fetchall())

    def _execute(self, sql: str, values: Sequence[object] = ()) -> Any:
        cursor = self.driver.cursor()
        cursor.execute(sql, *[values] if values else ())
        return cursor

    def name(self, column: str) -> str:
        return identifier(column, self.connector.quote_mark)

    def qualified(self, parts: Sequence[str]) -> str:
        return table_sql(parts, self.connector.quote_mark)

    def listed(self, columns: Sequence[str]) -> str:
        return ", ".join(map(self.name, columns))

    def names(self, mappings: Sequence[ColumnMapping], prefix: str = "") -> str:
        return ", ".join(prefix + self.name(mapping.column.name) for mapping in mappings)

    def create(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> None:
        self.run(f"CREATE TABLE {self.sql} ({self.definition(columns, key)})")

    def definition(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> str:
        parts = [
            f"{self.name(each.name)} {self.type_sql(each.type, len(key) * (each.name in key))}" for each in columns
        ]
        if key and self.indexes_key:
            parts.append(f"PRIMARY KEY ({self.listed(key)})")
        return ", ".join(parts)

    def waiting(self) -> AbstractContextManager[None]:
        return waiting(self.log, f"Waiting for the write lock on {self.written}.")

    def not_a_table(self) -> InputError:
        return InputError(Message("sync.not_a_table", table=self.written))

    def delete(self, condition: str | None) -> int:
        return self.run(f"DELETE FROM {self.sql}" + (f" WHERE ({condition})" if condition else ""))

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the database refuses a row, rolls back only the enclosed statements and raises `RowRefusedError`."""
        self.run("SAVEPOINT dawnline")
        try:
            yield
        except Exception as error:
            if (reason := self.refusal(error)) is None:
                raise
            self.run("ROLLBACK TO SAVEPOINT dawnline")
            self.run("RELEASE SAVEPOINT dawnline")
            raise RowRefusedError(reason) from None
        self.run("RELEASE SAVEPOINT dawnline")

    def start_staging(self, mappings: Sequence[ColumnMapping], key: Sequence[str]) -> None:
        """Creates the staging table with the target's column types, so that keys compare in the same way."""
        columns = f"{self.names(mappings)}, CAST(0 AS BIGINT) AS {LINE}"
        self.run(f"CREATE TEMPORARY TABLE {self.staging} AS SELECT {columns} FROM {self.sql} LIMIT 0")

    def finish_staging(self, key: Sequence[str]) -> int:
        """Keeps the last row of each key, and returns the number of rows removed."""
        if not key:
            return 0
        place = f"row_number() OVER (PARTITION BY {self.compared(key)} ORDER BY {LINE} DESC)"
        ranked = f"SELECT {LINE}, {place} AS place FROM {self.staging}"
        return self.run(f"DELETE FROM {self.staging} WHERE {LINE} IN (SELECT {LINE} FROM ({ranked}) r WHERE place > 1)")

    def compared(self, key: Sequence[str]) -> str:
        """Returns the SQL expressions that are equal for rows with the same key."""
        return self.listed(key)

    def start_matching(self, key: Sequence[str]) -> None:  # noqa: B027
        """Called after the load's DELETE, and before the staged rows are looked up in the table."""

    def index_lines(self) -> None:
        """Indexes the staging table, before it is searched for refused rows."""
        self.run(f"CREATE INDEX IF NOT EXISTS _dawnline_lines ON {self.staging} ({LINE})")

    def update_matched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> None:
        self.update_from(self.staging, mappings, key, condition)

    def update_from(self, rows: str, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> None:
        changes = ", ".join(f"{name} = s.{name}" for name in (self.name(mapping.column.name) for mapping in mappings))
        self.run(f"UPDATE {self.sql} AS t SET {changes} FROM {rows} AS s WHERE {self.same(key)} AND {condition}")

    def insert_unmatched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> int:
        """Inserts the staged rows whose key is not in the table. Without a key, inserts all."""
        rows = f"SELECT {self.names(mappings, 's.')} FROM {self.staging} AS s"
        if key:
            rows += f" LEFT JOIN {self.sql} AS t ON {self.same(key)}"
            condition += f" AND t.{self.name(key[0])} IS NULL"
        return self.run(f"{self.insertion(self.sql, mappings)} {rows} WHERE {condition} ORDER BY s.{LINE}")

    def insertion(self, table: str, mappings: Sequence[ColumnMapping]) -> str:
        return f"INSERT INTO {table} ({self.names(mappings)})"

    def same(self, key: Sequence[str]) -> str:
        return " AND ".join(f"t.{name} = s.{name}" for name in map(self.name, key))

    def end_staging(self) -> None:
        self.run(f"DROP TABLE {self.staging}")

    def commit(self) -> None:
        if self.stop.is_set():
            raise StoppedError
        self.run("COMMIT")

    def abandon(self) -> None:  # noqa: B027
        """Cleans up after a failure whatever closing the session would not remove."""
