"""Reads how a workflow has recently run, for forecasts and deadlines."""

from sqlalchemy import Connection, and_, func, select

from dawnline.core.state.states import InstanceState
from dawnline.store.queries.reads import Rows
from dawnline.store.schema import tables as t


def recent_attempts(connection: Connection, workflow: int, instances: int, task: str | None = None) -> Rows:
    """Returns the ended attempts of the latest instances that have any, oldest first. Backfills count."""
    i, a = t.instance.c, t.attempt.c
    has_run = select(a.id).where(a.instance_id == i.id).correlate(t.instance).exists()
    latest = select(i.id).where(i.definition_id == workflow, has_run).order_by(i.period.desc()).limit(instances)
    run = and_(t.run.c.instance_id == i.id, t.run.c.number == a.run)
    query = select(
        *a["id", "instance_id", "task", "run", "queued", "started", "ended", "cause"],
        *a["rows_read", "rows_written", "rows_dirty"],
        *i["definition_id", "period", "scope", "slot", "data_start", "data_end", "bizdate"],
        *t.run.c["scheduled", "origin"],
        t.operation.c.kind.label("operation"),
    ).select_from(t.instance.join(t.attempt).join(t.run, run).outerjoin(t.operation))
    query = query if task is None else query.where(a.task == task)
    return connection.execute(query.where(i.id.in_(latest.correlate(None)), a.ended.is_not(None)).order_by(a.id)).all()


def recent_delays(connection: Connection, workflow: int, first: int, last: int) -> list[float]:
    """Returns for each instance in a range of periods the seconds from its slot until its first run was created."""
    i = t.instance.c
    query = select(t.run.c.created - i.slot).join_from(t.instance, t.run).where(t.run.c.number == 1, t.SCHEDULED)
    return list(connection.scalars(query.where(i.definition_id == workflow, i.period.between(first, last))))


def first_success(connection: Connection, workflow: int, period: int) -> float | None:
    """When an instance first succeeded, not counting a run before its slot."""
    i, r = t.instance.c, t.run.c
    query = select(func.min(r.ended)).join_from(t.instance, t.run).where(i.definition_id == workflow, t.SCHEDULED)
    is_final = (r.number == i.run) & i.early_for.is_(None)
    query = query.where(i.period == period, r.state == InstanceState.SUCCESS, (r.ended >= i.slot) | is_final)
    ended: float | None = connection.scalar(query)
    return ended


def online_times(connection: Connection, workflow: int) -> tuple[float, float]:
    """Returns the first and the last time at which a version of the workflow went online."""
    at = t.version.c.online_at
    query = select(func.min(at), func.max(at)).where(t.version.c.definition_id == workflow)
    first, last = connection.execute(query).one()
    return first or 0, last or 0


def timer_of(connection: Connection, workflow: int) -> tuple[bool | None, int]:
    """Returns the operator's timer setting, and the last period that the timer has handled."""
    row = connection.execute(select(*t.definition.c["timer", "fired"]).where(t.definition.c.id == workflow)).one()
    return row.timer, row.fired


def change_marker(connection: Connection) -> tuple[int, ...]:
    """Returns a value that changes whenever something happens that could change a forecast."""
    counters = connection.execute(select(*t.engine_state.c["instance", "attempt", "success", "revision"])).one()
    return (*counters, connection.scalar(select(func.max(t.event.c.sequence))) or 0)
