"""Reads HiveServer2: Hive, or the Spark Thrift Server."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from dawnline.connectors.transfer.batches import BATCH_ROWS, SourceColumn, Spool, in_batches
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import DOUBLE, TEXT, ColumnType, declared_type
from dawnline.errors import InputError
from dawnline.messages import Message


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    # The driver's own conversion would cut a time to microseconds.
    cursor = driver.cursor(convert_types=False)
    cursor.arraysize = BATCH_ROWS
    cursor.execute(sql)
    if not cursor.description:
        raise InputError(Message("sync.not_a_query"))
    # Hive puts the table's name before each column of SELECT *.
    names = [column[0] for column in cursor.description]
    if all("." in name for name in names):
        names = [name.partition(".")[2] for name in names]
    fields = [SourceColumn(name, _type(column)) for name, column in zip(names, cursor.description, strict=True)]
    spool.extend(in_batches(_rows(cursor, [field.type for field in fields]), len(fields)))
    cursor.close()
    return fields


def _type(column: Sequence[Any]) -> ColumnType:
    _, name, _, _, precision, scale, _ = column
    if name == "DECIMAL":
        return ColumnType("decimal", precision, scale)
    kind = declared_type(name)
    # The server sends a FLOAT as a DOUBLE.
    return {"other": TEXT, "float": DOUBLE}.get(kind.kind, kind)


def _rows(cursor: Any, types: Sequence[ColumnType]) -> Iterator[list[str | None]]:
    while rows := cursor.fetchmany(BATCH_ROWS):
        for row in rows:
            yield list(map(_text, row, types))


def _text(value: Any, kind: ColumnType) -> str | None:
    if value is None:
        return None
    if kind.kind == "binary":
        return rf"\x{(value.encode() if isinstance(value, str) else value).hex()}"
    if isinstance(value, bytes):
        try:
            return value.decode()  # An array, a map or a struct, as the server writes it.
        except UnicodeError:
            raise InputError(Message("sync.not_utf8", text=repr(value[:40]))) from None
    if kind.kind == "decimal":
        return f"{Decimal(value):f}"
    return str(value).lower() if isinstance(value, bool) else str(value)
