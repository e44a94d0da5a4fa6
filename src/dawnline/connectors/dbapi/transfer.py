"""Reads and loads tables with standard SQL and DB-API. A column's type comes from the Python types of its values."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dawnline.connectors.transfer.batches import Array, ColumnMapping, RowBatch, SourceColumn, Spool, in_batches
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.table_writer import TableWriter
from dawnline.connectors.transfer.types import BIGINT, DOUBLE, TEXT, ColumnType, Kind, TargetColumn, declared_type
from dawnline.connectors.transfer.values.conversion import with_full_offsets
from dawnline.errors import InputError
from dawnline.messages import Message

_BY_VALUE: dict[type, ColumnType] = {int: BIGINT, float: DOUBLE, bytes: ColumnType("binary")}
_GUESSES: dict[type, tuple[Kind, ...]] = {
    bool: ("boolean",),
    Decimal: ("decimal",),
    date: ("date",),
    time: ("time",),
    datetime: ("timestamp", "timestamptz"),
}
_TYPE_NAMES = {
    "integer": "BIGINT",
    "float": "DOUBLE PRECISION",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    "binary": "BLOB",
    **dict.fromkeys(("text", "json", "decimal", "other"), "TEXT"),
}


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    cursor = driver.cursor()
    cursor.execute(sql)
    return read_cursor(cursor, {}, spool)


def read_cursor(cursor: Any, types: Mapping[str, ColumnType], spool: Spool) -> list[SourceColumn]:
    """`types` has the declared types of the columns, where they are known."""
    if not cursor.description:
        raise InputError(Message("sync.not_a_query"))
    names = [column[0] for column in cursor.description]
    declared = [types.get(name, ColumnType("other")) for name in names]
    found: list[set[type]] = [set() for _ in names]

    def rows() -> Iterator[list[str | None]]:
        for row in cursor:
            for kinds, value in zip(found, row, strict=True):
                kinds.add(type(value))
            yield list(map(_text, row, declared))

    spool.extend(in_batches(rows(), len(names)))
    return [_field(name, kind, kinds - {type(None)}) for name, kind, kinds in zip(names, declared, found, strict=True)]


def _text(value: object, declared: ColumnType) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return rf"\x{value.hex()}"
    if isinstance(value, bool) or (declared.kind == "boolean" and value in (0, 1)):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return f"{Decimal(str(value)):f}" if declared.kind == "decimal" or isinstance(value, Decimal) else str(value)


def _field(name: str, declared: ColumnType, kinds: set[type]) -> SourceColumn:
    """Chooses a column's type. The declared type is used only if the values agree with it."""
    if not kinds:
        kind = TEXT if declared.kind == "other" else ColumnType(declared.kind, declared.size, declared.scale)
        return SourceColumn(name, kind)
    if kinds == {str} and declared.kind in ("date", "time", "timestamp", "timestamptz"):
        return SourceColumn(name, guesses=(declared.kind, "timestamp", "timestamptz"))
    if kinds == {int} and declared.kind == "boolean":
        return SourceColumn(name, guesses=("boolean",))
    if kinds <= {int, float} and declared.kind == "decimal":
        return SourceColumn(name, ColumnType("decimal"), ("decimal",))
    if kinds == {int, float}:
        return SourceColumn(name, guesses=("float", "decimal"))
    only = kinds.pop() if len(kinds) == 1 else str
    return SourceColumn(name, _BY_VALUE.get(only, TEXT), _GUESSES.get(only, ()))


class DbApiWriter(TableWriter):
    def begin(self) -> None:
        self.run("BEGIN")

    def columns(self) -> list[TargetColumn] | None:
        query = self.connector.columns_query.replace("?", self.connector.placeholder)
        rows = self.rows(query, self.parts[-1], (None, *self.parts)[-2])
        return [TargetColumn(name, declared_type(kind), *map(bool, flags)) for name, kind, *flags in rows] or None

    def type_sql(self, kind: ColumnType, key_columns: int) -> str:
        if kind.kind == "decimal" and kind.size:
            return "DECIMAL({},{})".format(*kind.precision_and_scale())
        return _TYPE_NAMES.get(kind.kind, kind.kind.upper())

    def encode(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> Any:
        columns = [_typed(texts, mapping) for texts, mapping in zip(batch.columns, mappings, strict=True)]
        return pa.record_batch(columns, [str(place) for place in range(len(mappings))])

    def parameters(self, values: Array, kind: ColumnType) -> list[Any]:
        """Converts one encoded column to the values that the driver takes."""
        return list(values.to_pylist())

    def insert(self, table: str, mappings: Sequence[ColumnMapping], rows: Any) -> None:
        columns = map(self.parameters, rows.columns, (mapping.column.type for mapping in mappings))
        head, placeholder = self.insertion(table, mappings), self.connector.placeholder
        if "%" in placeholder:
            head = head.replace("%", "%%")
        statement = f"{head} VALUES ({', '.join([placeholder] * len(mappings))})"
        self.driver.cursor().executemany(statement, list(zip(*columns, strict=True)))

    def refusal(self, error: Exception) -> str | None:
        """Recognizes errors by class name, because DB-API drivers share the names but no base class."""
        is_about_a_row = any(each.__name__ in ("IntegrityError", "DataError") for each in type(error).__mro__)
        return str(error) if is_about_a_row else None


def _typed(texts: Array, mapping: ColumnMapping) -> Array:
    kind = mapping.column.type if mapping.column.type.native else mapping.field.type
    if kind.kind == "binary":
        return pa.array([text and bytes.fromhex(text[2:]) for text in texts.to_pylist()], pa.binary())
    if kind.kind == "timestamptz":
        return with_full_offsets(texts)
    if kind.kind == "integer" and (kind.size or 64) + kind.unsigned <= 64:
        return texts.cast(pa.int64())
    return texts.cast({"float": pa.float64(), "boolean": pa.bool_()}.get(kind.kind, pa.string()))
