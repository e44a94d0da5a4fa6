"""Reads and loads SQLite, where every value has a type but a column may have none.

SQLite accepts any value in any column, and silently converts text that looks like a number.
"""

import re
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.file_lock import POLL_SECONDS
from dawnline.connectors.base.locks import waiting
from dawnline.connectors.dbapi.transfer import DbApiWriter, read_cursor
from dawnline.connectors.transfer.batches import Array, ColumnMapping, RowBatch, SourceColumn, Spool
from dawnline.connectors.transfer.names import table_parts
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.table_writer import LINE, SelfReference
from dawnline.connectors.transfer.types import BIGINT, DOUBLE, MOMENTS, ColumnType, TargetColumn, declared_type
from dawnline.connectors.transfer.values.conversion import matches
from dawnline.messages import Message
from dawnline.model.fields import quote

_EXACT_DIGITS = 15
"""SQLite stores a decimal as a float."""
_MATCHES = "_dawnline_matches"
_BEYOND_MICROSECONDS = re.compile(r"\.\d{6}(\d*[1-9])")
_TYPE_NAMES = {"float": "REAL", "binary": "BLOB", "json": "TEXT", "other": "TEXT", "decimal": "TEXT"}
_LIKE_A_NUMBER = r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*"


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    cursor = run_when_unlocked(driver, sql, spool.stop)
    columns = columns_of(driver, table_parts(plan.source.table)) if plan.source.table else []
    return read_cursor(cursor, {column.name: column.type for column in columns}, spool)


def columns_of(driver: Any, parts: Sequence[str]) -> list[TargetColumn]:
    query = 'SELECT name, type, "notnull", dflt_value IS NOT NULL, pk FROM pragma_table_info(?, ?)'
    return [
        TargetColumn(name, _type(native), not required, bool(has_default or (is_key and native.upper() == "INTEGER")))
        for name, native, required, has_default, is_key in driver.execute(query, (parts[-1], ("main", *parts)[-2]))
    ]


def run_when_unlocked(
    driver: Any, sql: str, stop: threading.Event, wait: Callable[[], AbstractContextManager[None]] = nullcontext
) -> Any:
    """Runs a statement when other programs release their locks. SQLite's own wait cannot be cancelled."""
    driver.execute("PRAGMA busy_timeout = 100")
    with ExitStack() as stack:
        on_wait = cache(lambda: stack.enter_context(wait()))
        while not stop.is_set():
            try:
                return driver.execute(sql)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            on_wait()
            stop.wait(POLL_SECONDS)
        raise StoppedError


class SqliteWriter(DbApiWriter):
    def begin(self) -> None:
        run_when_unlocked(self.driver, "BEGIN IMMEDIATE", self.stop, self.waiting)

    def columns(self) -> list[TargetColumn] | None:
        if self.rows("SELECT 1 FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE", self.parts[-1]):
            raise self.not_a_table()
        query = "SELECT name FROM pragma_table_xinfo(?, ?) WHERE hidden > 1"
        self.generated = [name for (name,) in self.rows(query, self.parts[-1], ("main", *self.parts)[-2])]
        return columns_of(self.driver, self.parts) or None

    def type_sql(self, kind: ColumnType, key_columns: int) -> str:
        if kind.kind == "integer":
            return "BIGINT" if (kind.size or 64) + kind.unsigned <= 64 else "TEXT"
        if kind.kind == "decimal" and kind.size and 0 <= (kind.scale or 0) <= kind.size <= _EXACT_DIGITS:
            return "DECIMAL" if kind.measured else f"DECIMAL({kind.size},{kind.scale})"
        return _TYPE_NAMES.get(kind.kind, kind.kind.upper())

    def cascading_tables(self) -> list[str]:
        query = (
            "SELECT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k, pragma_foreign_keys "
            "WHERE foreign_keys AND k.`table` = ?1 COLLATE NOCASE AND m.name <> ?1 COLLATE NOCASE "
            "AND k.on_delete NOT IN ('RESTRICT', 'NO ACTION')"
        )
        return [name for (name,) in self.rows(query, self.parts[-1])]

    def self_references(self) -> list[SelfReference]:
        query = (
            "SELECT k.id, k.`from`, coalesce(k.`to`, (SELECT name FROM pragma_table_info(?1) WHERE pk = k.seq + 1)), "
            "k.on_delete NOT IN ('RESTRICT', 'NO ACTION') FROM pragma_foreign_key_list(?1) k, pragma_foreign_keys "
            "WHERE foreign_keys AND k.`table` = ?1 COLLATE NOCASE"
        )
        rows = self.rows(query, self.parts[-1])
        keys = ([row for row in rows if row[0] == number] for number in {row[0] for row in rows})
        return [SelfReference([row[1] for row in key], [row[2] for row in key], bool(key[0][3])) for key in keys]

    def find_unfit_rows(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> dict[int, str]:
        reasons: dict[int, str] = {}
        for mapping, texts in zip(mappings, batch.columns, strict=True):
            kind = mapping.column.type
            if kind.kind == "float":
                doubtful = pc.equal(texts, "NaN")
            elif kind.kind == "decimal":
                doubtful = pc.greater(pc.binary_length(texts), _EXACT_DIGITS)
            elif kind.kind in ("other", "json") and kind.native.upper() not in ("", "ANY"):
                doubtful = matches(texts, _LIKE_A_NUMBER)
            else:
                continue
            for position in pc.indices_nonzero(doubtful).to_pylist():
                text = texts[position].as_py()
                kept = repr(_number(text))
                if not (Decimal(kept) == Decimal(text) if kind.kind == "decimal" else kept == text):
                    column, value = quote(mapping.field.name), quote(text)
                    reasons[position] = Message("sync.value_altered_by_sqlite", column=column, value=value, type=kind)
        return reasons

    def parameters(self, values: Array, kind: ColumnType) -> list[Any]:
        plain = super().parameters(values, kind)
        return [text and _number(text) for text in plain] if kind.kind == "decimal" else plain

    def insertion(self, table: str, mappings: Sequence[ColumnMapping]) -> str:
        # ABORT overrides the table's own conflict rule, which might drop the row.
        return f"INSERT OR ABORT INTO {table} ({self.names(mappings)})"

    def refusal(self, error: Exception) -> str | None:
        return str(error) if isinstance(error, sqlite3.IntegrityError) else None

    def start_staging(self, mappings: Sequence[ColumnMapping], key: Sequence[str]) -> None:
        super().start_staging(mappings, key)
        self._moments = {each.column.name for each in mappings if each.column.type.kind in (*MOMENTS, "time")} & {*key}
        self.driver.create_function("dawnline_moment", 1, partial(_moment, ZoneInfo(self.timezone)), deterministic=True)

    def finish_staging(self, key: Sequence[str]) -> int:
        if key:
            self.run(f"CREATE INDEX _dawnline_key ON {self.staging} ({self.compared(key)})")
        return super().finish_staging(key)

    def compared(self, key: Sequence[str]) -> str:
        return ", ".join(self._comparable(name) for name in key)

    def start_matching(self, key: Sequence[str]) -> None:
        """A time is kept as text, in any spelling. One pass over the table finds the spellings of each staged key."""
        if self._moments:
            same = " AND ".join(f"{self._comparable(name, 's.')} = {self._comparable(name, 't.')}" for name in key)
            stored = ", ".join(f"t.{name} AS {name}" for name in map(self.name, key))
            pairs = f"{self.sql} AS t CROSS JOIN {self.staging} AS s ON {same}"
            self.run(f"CREATE TEMPORARY TABLE {_MATCHES} AS SELECT s.{LINE} AS {LINE}, {stored} FROM {pairs}")
            self.run(f"CREATE INDEX _dawnline_matched ON {_MATCHES} ({LINE})")

    def update_matched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> None:
        if not self._moments:
            super().update_matched(mappings, key, condition)
            return
        stored = ", ".join(f"m.{name}" for name in map(self.name, key))
        rows = f"SELECT {LINE}, {stored}, {self.names(mappings, 'n.')} FROM {self.staging} n JOIN {_MATCHES} m"
        self.update_from(f"({rows} USING ({LINE}))", mappings, key, condition)

    def insert_unmatched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> int:
        if key and self._moments:
            key, condition = (), f"{condition} AND s.{LINE} NOT IN (SELECT {LINE} FROM {_MATCHES})"
        return super().insert_unmatched(mappings, key, condition)

    def _comparable(self, column: str, prefix: str = "") -> str:
        value = prefix + self.name(column)
        return f"dawnline_moment({value})" if column in self._moments else value

    def commit(self) -> None:
        wait = partial(waiting, self.log, "Waiting for the file's readers to finish.")
        run_when_unlocked(self.driver, "COMMIT", self.stop, wait)


def _type(native: str) -> ColumnType:
    """Maps a declared type by SQLite's affinity rules first, and then by the name's usual meaning."""
    name, kind = native.lower(), declared_type(native)
    if "int" in name:
        return replace(BIGINT, native=native)
    if any(word in name for word in ("char", "clob", "text")):
        return ColumnType("text", native=native)
    if any(word in name for word in ("real", "floa", "doub")):
        return replace(DOUBLE, native=native)
    if kind.is_bits:
        return replace(BIGINT, native=native)  # Numeric affinity turns any string of digits into a number.
    if name == "bool":
        return ColumnType("boolean", native=native)
    return replace(kind, scale=None) if kind.kind.startswith("time") else kind


def _moment(zone: ZoneInfo, value: object) -> object:
    """Normalizes the ISO formats of a date or time to one text. Other values are returned unchanged."""
    if not isinstance(value, str):
        return value
    try:
        moment = datetime.fromisoformat(f"2000-01-01 {value}" if value[2:3] == ":" else value)
        if moment.tzinfo:
            moment = moment.astimezone(zone)
    except (ValueError, OverflowError):
        return value
    rest = _BEYOND_MICROSECONDS.search(value)
    return f"{moment.replace(tzinfo=None)} {rest[1] if rest else ''} {moment.fold}"


def _number(text: str) -> int | float:
    """Converts a number as a column with numeric affinity stores it."""
    number = Decimal(text)
    return int(number) if number.is_finite() and abs(number) < 2**63 and number == int(number) else float(number)
