"""Writes Parquet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dawnline.connectors.transfer.batches import Array, RowBatch
from dawnline.connectors.transfer.files.output import FileOutput
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import MOST_DIGITS, TEXT, ColumnType, TargetColumn

_ROW_GROUP_BYTES = 32 * 2**20


class ParquetOutput(FileOutput):
    @staticmethod
    def stored_type(kind: ColumnType) -> ColumnType:
        if kind.kind == "decimal":
            if kind.size is None or kind.size > 2 * MOST_DIGITS or not 0 <= (kind.scale or 0) <= kind.size:
                return TEXT
            return ColumnType("decimal", *kind.precision_and_scale())
        if kind.kind == "integer" and (kind.size or 64) > 64:
            return ColumnType("decimal", MOST_DIGITS, 0)
        if kind.kind.startswith("time"):
            return ColumnType(kind.kind, scale=9 if (kind.scale or 0) > 6 else 6)
        return replace(FileOutput.stored_type(kind), has_infinity=False)

    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None:
        self._schema = pa.schema([(column.name, _arrow_type(column.type)) for column in columns])
        self._writer = pq.ParquetWriter(file, self._schema)
        self._pending: list[Any] = []

    def write(self, batch: RowBatch) -> None:
        columns = [_typed(texts, field.type) for texts, field in zip(batch.columns, self._schema, strict=True)]
        self._pending.append(pa.record_batch(columns, self._schema))
        if sum(each.nbytes for each in self._pending) > _ROW_GROUP_BYTES:
            self._write_row_group()

    def finish(self) -> None:
        self._write_row_group()

    def close(self) -> None:
        self._writer.close()

    def _write_row_group(self) -> None:
        if self._pending:
            self._writer.write_table(pa.Table.from_batches(self._pending))
            self._pending.clear()


def _arrow_type(kind: ColumnType) -> Any:
    unit = "ns" if kind.scale == 9 else "us"
    if kind.kind == "integer":
        bits = next(bits for bits in (8, 16, 32, 64) if bits >= (kind.size or 64))
        return pa.type_for_alias(f"{'u' if kind.unsigned else ''}int{bits}")
    if kind.kind == "decimal":
        return (pa.decimal128 if (kind.size or 0) <= MOST_DIGITS else pa.decimal256)(kind.size, kind.scale)
    return {
        "float": pa.float32() if kind.size == 32 else pa.float64(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "time": pa.time64(unit),
        "timestamp": pa.timestamp(unit),
        "timestamptz": pa.timestamp(unit, "UTC"),
        "binary": pa.binary(),
    }.get(kind.kind, pa.string())


def _typed(texts: Array, kind: Any) -> Array:
    if kind == pa.binary():
        return pa.array([text and bytes.fromhex(text[2:]) for text in texts.to_pylist()], kind)
    if pa.types.is_time(kind):
        return pc.binary_join_element_wise("1970-01-01", texts, " ").cast(pa.timestamp(kind.unit)).cast(kind)
    return texts.cast(kind)
