"""Reads DuckDB as Arrow batches."""

from typing import Any

import pyarrow as pa

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import BATCH_ROWS, SourceColumn, Spool, numbered_batches
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import ColumnType, declared_type
from dawnline.errors import InputError

_NESTED = ("list", "array", "struct", "map", "union", "variant")


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    relation = driver.sql(sql)
    fields, texts = [], []
    for place, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        as_json = kind.id in _NESTED and not plan.is_same_kind
        fields.append(SourceColumn(name, ColumnType("json") if as_json else declared_type(str(kind))))
        if kind.id == "blob":
            texts.append(rf"'\x' || lower(hex(#{place}))")
        elif kind.id == "decimal":
            # DuckDB leaves out the zero before the point if the type has no room for a whole part.
            texts.append(rf"regexp_replace(CAST(#{place} AS VARCHAR), '^(-?)\.', '\10.')")
        else:
            texts.append(f"CAST({'to_json' if as_json else ''}(#{place}) AS VARCHAR)")
    try:
        with relation.project(", ".join(texts)).to_arrow_reader(BATCH_ROWS) as reader:
            spool.extend(numbered_batches(batch.columns for batch in reader))
    except (OSError, pa.ArrowException) as error:
        # After the first rows, every error comes through Arrow, and so does a kill.
        raise (StoppedError() if spool.stop.is_set() else InputError(" ".join(str(error).split()))) from None
    return fields
