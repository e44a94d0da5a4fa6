"""Counts instances for reports and graphs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select, text, true

from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Grain
from dawnline.model.dates.wall_clock import DAY, to_day
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema import tables as t

_FEW_WORKFLOWS = 200
_NEWEST = 100
_c = t.instance.c


def count_unfinished_or_failed(connection: Connection, workflows: Collection[int]) -> Counter[str]:
    """Counts the instances that have not ended or that `repair` would check, by state and as `stale`."""
    counts = Counter[str]()
    for which in (text(t.NOT_OVER), text(f'({t.FAILED_OR_STALE}) AND "over"')):
        query = select(_c.definition_id, _c.state, _c.stale, func.count()).where(which, t.SCHEDULED)
        for workflow, state, stale, number in connection.execute(query.group_by(_c.definition_id, _c.state, _c.stale)):
            if workflow in workflows:
                counts.update({state: number * (state not in ("success", "cancelled")), "stale": number * stale})
    return +counts


def results(
    connection: Connection, workflows: Collection[int] | None, first: date, last: date, lag: int
) -> Iterator[tuple[str, str, bool, int]]:
    """Yields business date, state, stale flag and count. `lag` is the greatest lag of the workflows."""
    query = select(_c.bizdate, _c.state, _c.stale, func.count()).group_by(_c.bizdate, _c.state, _c.stale)
    # The condition on slots only lets the planner use an index. It is wide enough for any time zone.
    query = query.where(_c.slot.between((to_day(first) - 1) * DAY, (to_day(last) + lag + 2) * DAY), t.SCHEDULED)
    query = query.where(_c.bizdate.between(first.isoformat(), last.isoformat()))
    yield from connection.execute(query.where(among(workflows)))


def latest_date(connection: Connection, workflows: Collection[int] | None, until: date) -> date | None:
    """The latest business date among the newest instances. Slots and dates are only roughly in the same order."""
    query = select(_c.bizdate).where(t.SCHEDULED, among(workflows), _c.bizdate <= until.isoformat())
    days = connection.scalars(query.order_by(_c.slot.desc()).limit(_NEWEST)).all()
    return date.fromisoformat(max(days)) if days else None


def among(workflows: Collection[int] | None, few: int = _FEW_WORKFLOWS) -> ColumnElement[bool]:
    """Filters instances by workflow. With many workflows, `+ 0` keeps the planner on another index."""
    if workflows is None:
        return true()
    owner = _c.definition_id if len(workflows) <= few else _c.definition_id + 0
    return owner.in_(bindparam("ids", sorted(workflows), expanding=True, literal_execute=True))


def by_state_on(connection: Connection, versions: Collection[Version], day: date) -> Iterator[AnyRow]:
    """Yields a row for each workflow and state. The business date has no index, so the periods narrow the search."""
    by_lag: dict[int, list[int]] = defaultdict(list)
    for version in versions:
        by_lag[0 if version.timetable.grain is Grain.DAY else version.spec.lag or 0].append(version.workflow_id)
    totals = func.count().label("instances"), func.max(case((_c.stale, 1), else_=0)).label("stale")
    query = select(_c.definition_id, _c.state, *totals, func.min(_c.id).label("first_id"))
    query = query.where(t.SCHEDULED, _c.bizdate == day.isoformat()).group_by(_c.definition_id, _c.state)
    for lag, ids in by_lag.items():
        start = (to_day(day) + lag) * DAY
        periods = _c.period.between(start - DAY, start + 2 * DAY)
        yield from connection.execute(query.where(_c.definition_id.in_(ids), periods)).all()
