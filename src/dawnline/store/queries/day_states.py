"""How the instances of one business date stand."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Grain
from dawnline.store.lookups import SCHEDULED
from dawnline.store.schema import tables as t

_DAY_SECONDS = 86_400
_EPOCH = date(1970, 1, 1)


class StateGroup(NamedTuple):
    """A workflow's instances that are in one state."""

    workflow: int
    state: InstanceState
    instances: int
    stale: int
    first_id: int


def groups_on(connection: Connection, versions: Collection[Version], day: date) -> Iterator[StateGroup]:
    """The business date has no index, so the periods that can have it narrow the search."""
    c = t.instance.c
    by_lag: dict[int, list[int]] = {}
    for version in versions:
        lag = 0 if version.timetable.grain is Grain.DAY else version.spec.lag or 0
        by_lag.setdefault(lag, []).append(version.workflow_id)
    for lag, ids in by_lag.items():
        start = ((day - _EPOCH).days + lag) * _DAY_SECONDS
        query = (
            select(c.definition_id, c.state, func.count(), func.max(case((c.stale, 1), else_=0)), func.min(c.id))
            .where(c.definition_id.in_(ids), c.period.between(start - _DAY_SECONDS, start + 2 * _DAY_SECONDS))
            .where(SCHEDULED, c.bizdate == day.isoformat())
            .group_by(c.definition_id, c.state)
        )
        for workflow, state, count, stale, first_id in connection.execute(query).all():
            yield StateGroup(workflow, InstanceState(state), count, stale, first_id)
