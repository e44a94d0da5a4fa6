"""Reads of one workflow's instances side by side."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, select

from dawnline.store.lookups import SCHEDULED
from dawnline.store.schema import tables as t
from dawnline.store.schema.bulk_reads import read_at_once

_c = t.instance.c


def periods_until(connection: Connection, workflow: int, until: int | None, day: date | None, limit: int) -> list[int]:
    """Those with an instance, the latest first, up to a period or a business date."""
    query = select(_c.period).where(_c.definition_id == workflow, SCHEDULED)
    query = query if until is None else query.where(_c.period <= until)
    query = query if day is None else query.where(_c.bizdate <= day.isoformat())
    return list(connection.scalars(query.order_by(_c.period.desc()).limit(limit)))


def periods_after(connection: Connection, workflow: int, period: int | None, limit: int) -> list[int]:
    query = select(_c.period).where(_c.definition_id == workflow, SCHEDULED)
    query = query if period is None else query.where(_c.period > period)
    return list(connection.scalars(query.order_by(_c.period).limit(limit)))


def task_states(connection: Connection, instances: Collection[int]) -> Sequence[Sequence[Any]]:
    """Instance, the task's key, its state, and whether it is stale."""
    c = t.task_state.c
    return read_at_once(connection, select(c.instance_id, c.task, c.state, c.stale).where(c.instance_id.in_(instances)))
