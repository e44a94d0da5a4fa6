"""Reads SQLite, where every value has a type but a column may have none."""

from typing import Any

from dawnline.connectors.dbapi.reader import read_cursor
from dawnline.connectors.sqlite.writer import columns_of, run_when_unlocked
from dawnline.connectors.transfer.batches import SourceColumn, Spool
from dawnline.connectors.transfer.names import table_parts
from dawnline.connectors.transfer.plan import TransferPlan


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    cursor = run_when_unlocked(driver, sql, spool.stop)
    columns = columns_of(driver, table_parts(plan.source.table)) if plan.source.table else []
    return read_cursor(cursor, {column.name: column.type for column in columns}, spool)
