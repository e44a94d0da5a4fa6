"""Reads any DB-API cursor. The type of a column comes from the Python types of its values."""

import json
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from dawnline.connectors.transfer.batches import SourceColumn, Spool, in_batches
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import BIGINT, DOUBLE, TEXT, ColumnType, Kind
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
