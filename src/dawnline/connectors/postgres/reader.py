"""Reads PostgreSQL through COPY."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dawnline.connectors.transfer.batches import BATCH_BYTES, Array, SourceColumn, Spool, numbered_batches
from dawnline.connectors.transfer.files.csv_reader import text_convert_options
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import TEXT, declared_type
from dawnline.errors import InputError
from dawnline.messages import Message

# A role or a database may have other settings, under which a value is written another way or with fewer digits.
_EXACT_OUTPUT = (
    "SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex'"
)
_FIRST_OWN_TYPE = 16384
"""Types from this OID on, such as enums, are user-defined."""


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    driver.execute(_EXACT_OUTPUT)
    cursor = driver.execute(f"SELECT * FROM ({sql}) AS source LIMIT 0")
    if not cursor.description:
        raise InputError(Message("sync.no_columns"))
    described = cursor.pgresult
    fields = [
        _field(driver, column.name, column.type_code, described.fmod(place), plan)
        for place, column in enumerate(cursor.description)
    ]
    with cursor.copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)") as rows:
        spool.extend(numbered_batches(_parsed(block, fields) for block in _blocks(rows)))
    return fields


def _field(driver: Any, name: str, oid: int, modifier: int, plan: TransferPlan) -> SourceColumn:
    if oid >= _FIRST_OWN_TYPE:
        return SourceColumn(name, TEXT)
    kind = declared_type(driver.execute(f"SELECT format_type({oid}, {modifier})").fetchone()[0])
    is_unbounded = kind.kind == "decimal" and kind.size is None and not plan.is_same_kind
    return SourceColumn(name, kind, ("decimal",) if is_unbounded else ())


def _blocks(rows: Iterable[bytes]) -> Iterator[bytearray]:
    """The server sends one whole row at a time."""
    block = bytearray()
    for row in rows:
        block += row
        if len(block) > BATCH_BYTES:
            yield block
            block = bytearray()
    if block:
        yield block


def _parsed(block: bytearray, fields: list[SourceColumn]) -> list[Array]:
    names = [str(place) for place in range(len(fields))]
    # With a header, Arrow cannot take the start of the first value for a byte order mark.
    data = f"{','.join(names)}\n".encode() + block
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        text_convert_options(names),
    )
    columns = [
        pc.equal(texts, "t").cast(pa.string()) if field.type.kind == "boolean" else texts
        for texts, field in zip(table.columns, fields, strict=True)
    ]
    return [texts.combine_chunks() for texts in columns]
