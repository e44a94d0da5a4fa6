"""Reads MySQL and MariaDB row by row, as the text that the server sends."""

import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pymysql.constants import FIELD_TYPE, FLAG
from pymysql.cursors import SSCursor

from dawnline.connectors.transfer.batches import RowBatch, SourceColumn, Spool, in_batches
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import BIGINT, DOUBLE, MOST_DIGITS, NUMBERS, TEXT, ColumnType, Kind
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import identifier

_BINARY_CHARSET = 63
_NO_FIXED_SCALE = 31
_PADDING = re.compile(r"^0+(?=[0-9])")
_BITS = {FIELD_TYPE.TINY: 8, FIELD_TYPE.SHORT: 16, FIELD_TYPE.INT24: 24, FIELD_TYPE.LONG: 32, FIELD_TYPE.LONGLONG: 64}
_TYPES = {
    FIELD_TYPE.FLOAT: ColumnType("float", 32),
    FIELD_TYPE.DOUBLE: DOUBLE,
    FIELD_TYPE.DATE: ColumnType("date"),
    FIELD_TYPE.YEAR: BIGINT,
    FIELD_TYPE.JSON: ColumnType("json"),
    FIELD_TYPE.NULL: TEXT,
    FIELD_TYPE.TIME: TEXT,  # It is also a duration, of up to 838 hours either way.
}
_MOMENTS: dict[int, Kind] = {FIELD_TYPE.DATETIME: "timestamp", FIELD_TYPE.TIMESTAMP: "timestamptz"}


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    with driver.cursor() as cursor:
        cursor.execute("SELECT @@session.time_zone")
        (zone,) = cursor.fetchone()
        # A TIMESTAMP comes without its offset, and only in UTC is every one distinct. A query keeps the job's zone.
        reading_zone = zone if plan.source.query else "+00:00"
        cursor.execute("SET time_zone = %s", [reading_zone])
    rows = _started(driver, sql if plan.source.query else f"{sql} LIMIT 0")
    if not rows.description:
        raise InputError(Message("sync.not_a_query"))
    described = rows._result.fields  # `description` tells neither bytes from text nor signed from unsigned.
    fields = [_field(each) for each in described]
    floats = [each.type_code == FIELD_TYPE.FLOAT and each.scale >= _NO_FIXED_SCALE for each in described]
    is_inexact = any(floats) or any(field.type.is_bits for field in fields)
    if is_inexact or not plan.source.query:
        rows.close()
        rows = _started(driver, _with_exact_numbers(sql, fields, floats) if is_inexact else sql)
    offset = reading_zone if re.fullmatch(r"[+-]\d\d:\d\d", reading_zone) else ""
    formatters = [(place, formatter) for place, each in enumerate(described) if (formatter := _formatter(each, offset))]

    def formatted(row: tuple[Any, ...]) -> list[Any]:
        values = list(row)
        for place, formatter in formatters:
            if values[place] is not None:
                values[place] = formatter(values[place])
        return values

    try:
        batches = in_batches(map(formatted, rows) if formatters else rows, len(fields))
        spool.extend(_with_floats(batch, floats) for batch in batches)
    finally:
        # After a failure the driver would fetch all the remaining rows. The session's end discards them.
        rows._result.unbuffered_active = False
    with driver.cursor() as cursor:
        cursor.execute("SET time_zone = %s", [zone])
    return fields


def _started(driver: Any, sql: str) -> Any:
    decoders, driver.decoders = driver.decoders, {}
    rows = driver.cursor(SSCursor)
    try:
        rows.execute(sql)
    finally:
        driver.decoders = decoders
    return rows


def _with_exact_numbers(sql: str, fields: list[SourceColumn], floats: list[bool]) -> str:
    """The server writes only six digits of a FLOAT. It sends a BIT as bytes, but MAX() of one as decimal digits."""
    from dawnline.connectors.transfer.statements import is_ordered_without_limit

    if is_ordered_without_limit(sql, "mysql"):
        sql += f" LIMIT {2**63 - 1}"  # Without a LIMIT, the server ignores the order of a subquery.
    values = (
        identifier(field.name, "`") + " * 1e0" * is_float + " | 0" * field.type.is_bits
        for field, is_float in zip(fields, floats, strict=True)
    )
    return f"SELECT {', '.join(values)} FROM ({sql}) AS source"


def _with_floats(batch: RowBatch, floats: list[bool]) -> RowBatch:
    """Writes each FLOAT with the fewest digits that identify it."""
    columns = [
        texts.cast(pa.float64()).cast(pa.float32()).cast(pa.string()) if is_float else texts
        for texts, is_float in zip(batch.columns, floats, strict=True)
    ]
    return batch._replace(columns=columns)


def _field(column: Any) -> SourceColumn:
    kind = _type(column)
    # A sum is declared far wider than its values are, and than other databases allow.
    is_too_wide = kind.kind == "decimal" and (kind.size or 0) > MOST_DIGITS
    zero_fill = column.length if column.flags & FLAG.ZEROFILL and kind.kind in NUMBERS else 0
    return SourceColumn(column.name, kind, ("decimal",) if is_too_wide else (), zero_fill=zero_fill)


def _type(column: Any) -> ColumnType:
    code, unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code == FIELD_TYPE.BIT:
        return ColumnType("integer", min(column.length, 64), unsigned=True, is_bits=True)
    if code in _BITS:
        return ColumnType("integer", _BITS[code], unsigned=unsigned)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        return ColumnType("decimal", column.length - bool(column.scale) - (not unsigned), column.scale)
    if code in _MOMENTS:
        return ColumnType(_MOMENTS[code], scale=6)
    return _TYPES.get(code) or (ColumnType("binary") if column.charsetnr == _BINARY_CHARSET else TEXT)


def _formatter(column: Any, offset: str) -> Callable[[Any], str] | None:
    if _field(column).zero_fill:
        return lambda number: _PADDING.sub("", number)
    if column.type_code == FIELD_TYPE.TIMESTAMP:
        return lambda moment: moment + offset
    return (lambda data: rf"\x{data.hex()}") if _type(column).kind == "binary" else None
