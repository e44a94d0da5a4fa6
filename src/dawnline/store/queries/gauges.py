"""Counts for the metrics, from the partial indexes on `instance`."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, text

from dawnline.core.state.states import InstanceState
from dawnline.store.queries.reads import Rows
from dawnline.store.schema import tables as t

_c = t.instance.c
_SPACE = t.definition.c.space


def space_names(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(t.space.c.name)).all()


def unfinished(connection: Connection) -> Rows:
    """By space and state: how many, and the earliest slot."""
    active = select(_c.definition_id, _c.state, _c.slot).where(text(t.NOT_OVER)).cte().prefix_with("MATERIALIZED")
    query = select(_SPACE, active.c.state, func.count(), func.min(active.c.slot))
    query = query.join_from(active, t.definition, active.c.definition_id == t.definition.c.id)
    return connection.execute(query.group_by(_SPACE, active.c.state)).all()


def failed_and_stale(connection: Connection) -> Rows:
    """By space: how many have failed, and how many are stale."""
    found = (
        select(_c.definition_id, _c.state, _c.stale)
        .where(text(f"({t.FAILED_OR_STALE})"))
        .cte()
        .prefix_with("MATERIALIZED")
    )
    query = select(
        _SPACE, func.count().filter(found.c.state == InstanceState.FAILED), func.count().filter(found.c.stale)
    )
    query = query.join_from(found, t.definition, found.c.definition_id == t.definition.c.id)
    return connection.execute(query.group_by(_SPACE)).all()
