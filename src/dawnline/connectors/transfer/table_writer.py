"""What loading needs of a table, and the SQL for it that most databases share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, NamedTuple

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.stage import Handle, Stage
from dawnline.connectors.transfer.batches import ColumnMapping, RowBatch
from dawnline.connectors.transfer.names import quoted, table_parts, table_sql
from dawnline.connectors.transfer.types import ColumnType, TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message

LINE = "_dawnline_line"
"""The column of a staging table that has each row's place in the source."""


class RowRefusedError(Exception):
    """The database will not have one of the rows that it was given, and has taken none."""


class SelfReference(NamedTuple):
    """A foreign key from a table to itself."""

    columns: Sequence[str]
    referenced: Sequence[str]
    cascades: bool
    """Deleting a row deletes or changes those that refer to it."""


class TableWriter(ABC):
    """All that is done to it between `begin` and `commit` takes effect at once. Closing the session undoes it."""

    indexes_key: ClassVar[bool] = True

    def __init__(self, handle: Handle, written: str, stage: Stage) -> None:
        self.connector = handle.connector
        self.driver = handle.driver
        self.committing = handle.committing
        self.written = written
        self.parts = table_parts(written, lowercase=self.connector.lowercases_names)
        self.sql = self.qualified(self.parts)
        self.staging = "_dawnline_staging"
        self.stop: threading.Event = stage.stop
        self.log = stage.log
        self.timezone = stage.timezone
        self.generated: list[str] = []
        """The columns that the database computes. `columns` finds them."""

    @abstractmethod
    def begin(self) -> None:
        """Wait for other loads of the table, and then start a transaction that sees what they wrote."""

    @abstractmethod
    def columns(self) -> list[TargetColumn] | None:
        """Those that can be written, or None if there is no such table."""

    @abstractmethod
    def spell(self, kind: ColumnType, key_columns: int) -> str:
        """A type for a new column. `key_columns` counts those of the key, if this is one of them."""

    @abstractmethod
    def encode(self, links: Sequence[ColumnMapping], batch: RowBatch) -> Any:
        """The rows as `insert` takes them, in something that Arrow can slice. It runs on another thread."""

    @abstractmethod
    def insert(self, table: str, links: Sequence[ColumnMapping], rows: Any) -> None: ...

    def vet(self, links: Sequence[ColumnMapping], batch: RowBatch) -> dict[int, str]:
        """Rows, by position, that fit their types and that this database would yet alter or trip on."""
        return {}

    def refusal(self, error: Exception) -> str | None:
        """Its reason, if the error is about the values of a row."""
        return None

    def dependants(self) -> list[str]:
        """The other tables whose rows change or go when this one's are deleted."""
        return []

    def own_references(self) -> list[SelfReference]:
        return []

    def cascades_beyond(self, condition: str) -> bool:
        """Whether deleting these rows would delete or change others of this table."""
        for columns, referenced, cascades in self.own_references():
            parents = f"SELECT {self.listed(referenced)} FROM {self.sql} WHERE ({condition})"
            others = f"SELECT 1 FROM {self.sql} WHERE ({condition}) IS NOT TRUE"
            if cascades and self.rows(f"{others} AND ({self.listed(columns)}) IN ({parents}) LIMIT 1"):
                return True
        return False

    def needs_staging(self, links: Sequence[ColumnMapping]) -> bool:
        return False

    def run(self, sql: str) -> int:
        """Returns the number of rows that it changed."""
        count: int = self._execute(sql).rowcount
        return count

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return list(self._execute(sql, values).fetchall())

    def _execute(self, sql: str, values: Sequence[object] = ()) -> Any:
        return self.driver.execute(sql, values) if values else self.driver.execute(sql)

    def name(self, column: str) -> str:
        return quoted(column, self.connector.quote_mark)

    def qualified(self, parts: Sequence[str]) -> str:
        return table_sql(parts, self.connector.quote_mark)

    def listed(self, columns: Sequence[str]) -> str:
        return ", ".join(map(self.name, columns))

    def names(self, links: Sequence[ColumnMapping], prefix: str = "") -> str:
        return ", ".join(prefix + self.name(link.column.name) for link in links)

    def create(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> None:
        self.run(f"CREATE TABLE {self.sql} ({self.definition(columns, key)})")

    def definition(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> str:
        parts = [f"{self.name(each.name)} {self.spell(each.type, len(key) * (each.name in key))}" for each in columns]
        if key and self.indexes_key:
            parts.append(f"PRIMARY KEY ({', '.join(map(self.name, key))})")
        return ", ".join(parts)

    def waiting(self) -> AbstractContextManager[None]:
        return waiting(self.log, f"Waiting for a turn to write {self.written}.")

    def not_a_table(self) -> InputError:
        return InputError(Message("sync.not_a_table", table=self.written))

    def delete(self, condition: str | None) -> int:
        return self.run(f"DELETE FROM {self.sql}" + (f" WHERE ({condition})" if condition else ""))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Raises `RowRefusedError`, having undone what was done in here and nothing else."""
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

    def start_staging(self, links: Sequence[ColumnMapping], key: Sequence[str]) -> None:
        """Its columns have the table's own types, so keys compare there as they do here."""
        columns = f"{self.names(links)}, CAST(0 AS BIGINT) AS {LINE}"
        self.run(f"CREATE TEMPORARY TABLE {self.staging} AS SELECT {columns} FROM {self.sql} LIMIT 0")

    def settle_staging(self, key: Sequence[str]) -> int:
        """Keep the last row of each key, and return how many went."""
        if not key:
            return 0
        place = f"row_number() OVER (PARTITION BY {self.compared(key)} ORDER BY {LINE} DESC)"
        ranked = f"SELECT {LINE}, {place} AS place FROM {self.staging}"
        return self.run(f"DELETE FROM {self.staging} WHERE {LINE} IN (SELECT {LINE} FROM ({ranked}) r WHERE place > 1)")

    def compared(self, key: Sequence[str]) -> str:
        """The expressions that are equal for rows of one key."""
        return self.listed(key)

    def start_matching(self, key: Sequence[str]) -> None:  # noqa: B027
        """Before the staged rows are looked up in the table, and after all that is deleted from it."""

    def index_lines(self) -> None:
        """Before a search of the staging table for rows that are refused."""
        self.run(f"CREATE INDEX IF NOT EXISTS _dawnline_lines ON {self.staging} ({LINE})")

    def update_matched(self, links: Sequence[ColumnMapping], key: Sequence[str], among: str) -> None:
        self.update_from(self.staging, links, key, among)

    def update_from(self, rows: str, links: Sequence[ColumnMapping], key: Sequence[str], among: str) -> None:
        changes = ", ".join(f"{self.name(link.column.name)} = s.{self.name(link.column.name)}" for link in links)
        self.run(f"UPDATE {self.sql} AS t SET {changes} FROM {rows} AS s WHERE {self.same(key)} AND {among}")

    def insert_unmatched(self, links: Sequence[ColumnMapping], key: Sequence[str], among: str) -> int:
        """Without a key, all are."""
        rows = f"SELECT {self.names(links, 's.')} FROM {self.staging} AS s"
        if key:
            rows += f" LEFT JOIN {self.sql} AS t ON {self.same(key)}"
            among += f" AND t.{self.name(key[0])} IS NULL"
        return self.run(f"{self.insertion(self.sql, links)} {rows} WHERE {among} ORDER BY s.{LINE}")

    def insertion(self, table: str, links: Sequence[ColumnMapping]) -> str:
        return f"INSERT INTO {table} ({self.names(links)})"

    def same(self, key: Sequence[str]) -> str:
        return " AND ".join(f"t.{name} = s.{name}" for name in map(self.name, key))

    def end_staging(self) -> None:
        self.run(f"DROP TABLE {self.staging}")

    def commit(self) -> None:
        if self.stop.is_set():
            raise StoppedError
        self.run("COMMIT")

    def abandon(self) -> None:  # noqa: B027
        """Remove what closing the session would leave."""
