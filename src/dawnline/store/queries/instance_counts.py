"""Counting instances, for reports."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select, text, true

from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Grain
from dawnline.model.dates.wall_clock import DAY, to_day
from dawnline.store.schema import tables as t

_FEW_WORKFLOWS = 200
_NEWEST = 100
_DAY_SECONDS = 86_400


def unsettled(connection: Connection, workflows: Collection[int]) -> Counter[str]:
    """The instances that have not ended or that `repair` would look at, by state, and as `stale`."""
    c, counts = t.instance.c, Counter[str]()
    for which in (text(t.NOT_OVER), text(f'({t.UNSOUND}) AND "over"')):
        query = select(c.definition_id, c.state, c.stale, func.count()).where(which, t.SCHEDULED)
        for workflow, state, stale, number in connection.execute(query.group_by(c.definition_id, c.state, c.stale)):
            if workflow in workflows:
                counts.update({state: number * (state not in ("success", "cancelled")), "stale": number * stale})
    return +counts


def results(
    connection: Connection, workflows: Collection[int] | None, first: date, last: date, lag: int
) -> Iterator[tuple[str, str, bool, int]]:
    """Business date, state, whether stale, and how many. No workflow has a greater `lag`."""
    c = t.instance.c
    query = select(c.bizdate, c.state, c.stale, func.count()).group_by(c.bizdate, c.state, c.stale)
    # The slots only let an index be used. They reach far enough for any zone.
    query = query.where(c.slot.between((to_day(first) - 1) * DAY, (to_day(last) + lag + 2) * DAY), t.SCHEDULED)
    query = query.where(c.bizdate.between(first.isoformat(), last.isoformat()))
    yield from connection.execute(query.where(among(workflows)))


def latest_date(connection: Connection, workflows: Collection[int] | None, until: date) -> date | None:
    """The latest business date among the newest instances. Slots and dates are only roughly in the same order."""
    c = t.instance.c
    query = select(c.bizdate).where(t.SCHEDULED, among(workflows), c.bizdate <= until.isoformat())
    days = connection.scalars(query.order_by(c.slot.desc()).limit(_NEWEST)).all()
    return date.fromisoformat(max(days)) if days else None


def among(workflows: Collection[int] | None, few: int = _FEW_WORKFLOWS) -> ColumnElement[bool]:
    """Of instances. With more than a few workflows, the sum keeps the planner on the index of the other conditions."""
    if workflows is None:
        return true()
    owner = t.instance.c.definition_id if len(workflows) <= few else t.instance.c.definition_id + 0
    return owner.in_(bindparam("ids", sorted(workflows), expanding=True, literal_execute=True))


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
            .where(t.SCHEDULED, c.bizdate == day.isoformat())
            .group_by(c.definition_id, c.state)
        )
        for workflow, state, count, stale, first_id in connection.execute(query).all():
            yield StateGroup(workflow, InstanceState(state), count, stale, first_id)
