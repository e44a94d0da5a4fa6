"""When datasets were updated, from the events of the workflows that own them."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import from_json, to_json


class DatasetUpdate(NamedTuple):
    time: float
    bizdate: str


def latest(connection: Connection, workflow: int, dataset: str) -> DatasetUpdate | None:
    """That of the latest period, which the index has last. A backfill of older ones does not count."""
    c = t.event.c
    # Not LIKE, which on SQLite takes no heed of letter case.
    start = to_json({"dataset": dataset}).removesuffix("}")
    query = select(c.time, c.detail).where(c.definition_id == workflow, c.period.is_not(None), c.kind == "dataset")
    query = query.where(func.substr(c.detail, 1, len(start)) == start)
    row = connection.execute(query.order_by(c.period.desc(), c.sequence.desc()).limit(1)).first()
    return DatasetUpdate(row.time, from_json(row.detail)["bizdate"]) if row else None
