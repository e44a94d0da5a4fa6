"""Reads and writes the audit log: the events that say who changed what."""

from sqlalchemy import Connection, select, text

from dawnline.core.state.history import Event
from dawnline.store.queries.reads import Rows, newest_first
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import to_json


def append(connection: Connection, event: Event) -> None:
    """Records an action that any server may do. The leader's engine writes all other events with its batches."""
    values = (*event[:-1], to_json(event.detail))
    connection.execute(t.event.insert().values(dict(zip(t.event.columns.keys()[1:], values, strict=True))))


def entries(connection: Connection, before: int | None, limit: int) -> Rows:
    return newest_first(connection, select(t.event).where(text(t.AUDITED)), t.event.c.sequence, before, limit)


def has_kind(connection: Connection, kind: str) -> bool:
    query = select(t.event.c.sequence).where(text(t.AUDITED), t.event.c.kind == kind)
    return connection.scalar(query.order_by(t.event.c.sequence).limit(1)) is not None
