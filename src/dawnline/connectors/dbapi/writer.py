"""Loads a table with standard SQL and the driver's `executemany`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dawnline.connectors.transfer.batches import Array, ColumnMapping, RowBatch
from dawnline.connectors.transfer.table_writer import TableWriter
from dawnline.connectors.transfer.types import ColumnType, TargetColumn, declared_type
from dawnline.connectors.transfer.values.conversion import with_full_offsets

_TYPE_NAMES = {
    "integer": "BIGINT",
    "float": "DOUBLE PRECISION",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    "binary": "BLOB",
    **dict.fromkeys(("text", "json", "decimal", "other"), "TEXT"),
}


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
        """DB-API gives these errors standard names, but no common base class."""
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
