"""Reads the newest instances that may need an operator. Each query uses a partial index."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, false, func, null, select, text

from dawnline.core.state.history import Hold
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import Cause, InstanceState, ItemState, TaskState
from dawnline.store.queries.instance_counts import among
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import from_json, read_at_once

_c = t.instance.c


class AttentionRow(NamedTuple):
    workflow: int
    period: int
    scope: str
    at: float
    bizdate: str
    state: str = ""
    freeze: str | None = None
    version: int | None = None
    operation: int | None = None
    task: str | None = None
    """The key of a failed task."""

    @property
    def key(self) -> InstanceKey:
        return InstanceKey(self.workflow, self.period, self.scope)


def broken(connection: Connection, workflows: Collection[int] | None, limit: int) -> list[AttentionRow]:
    """Returns failed and suspended instances. A sub-workflow counts only if suspended: a failure fails its caller."""
    s = t.task_state.c
    task = select(func.min(s.task)).where(s.instance_id == _c.id, s.state == TaskState.FAILED, s.succeeded == false())
    which = (_c.state == InstanceState.SUSPENDED) | (t.SCHEDULED & (_c.state == InstanceState.FAILED))
    return _newest(connection, t.FAILED_OR_STALE, which & among(workflows, few=0), limit, task.scalar_subquery())


def in_state(connection: Connection, workflows: Collection[int] | None, limit: int, *states: str) -> list[AttentionRow]:
    index = t.FAILED_OR_STALE if set(states) <= set(t.FAILED_STATES) else t.NOT_OVER
    return _newest(connection, index, t.SCHEDULED & _c.state.in_(states) & among(workflows, few=0), limit, null())


def stale(connection: Connection, workflows: Collection[int] | None, limit: int) -> list[AttentionRow]:
    """Returns the stale instances that are not running again yet."""
    return _newest(
        connection, t.FAILED_OR_STALE, t.SCHEDULED & _c.stale & _c.over & among(workflows, few=0), limit, null()
    )


def holds(connection: Connection) -> Sequence[Hold]:
    return list(map(Hold._make, connection.execute(select(t.hold).order_by(t.hold.c.last.desc()))))


def first_unrun(connection: Connection, operations: int) -> dict[int, InstanceKey]:
    """Returns for each recent backfill that a failure stopped the first instance that it did not create."""
    o, p = t.operation.c, t.plan_item.c
    latest = select(t.operation).where(o.kind.in_(("backfill", "catchup"))).order_by(o.id.desc()).limit(operations)
    is_stored = select(_c.id).where(_c.definition_id == p.definition_id, _c.period == p.period, t.SCHEDULED).exists()
    left = select(p.definition_id, p.period).where(p.runs, p.state == ItemState.NOT_RUN, ~is_stored)
    found = {}
    for row in connection.execute(latest).all():
        if row.ended and not row.killed and from_json(row.counts).get(ItemState.NOT_RUN):
            for key in connection.execute(left.where(p.operation_id == row.id).order_by(p.ordinal).limit(1)):
                found[row.id] = InstanceKey(*key)
    return found


def _newest(
    connection: Connection, index: str, which: ColumnElement[bool], limit: int, task: ColumnElement[Any]
) -> list[AttentionRow]:
    page = select(_c.id).where(text(f"({index})"), which).order_by(_c.slot.desc(), _c.id.desc()).limit(limit)
    own = _c["definition_id", "period", "scope", "slot", "bizdate", "state", "freeze"]
    query = select(*own, *t.run.c["version", "operation_id"], task.label("task")).where(_c.id.in_(page.correlate(None)))
    query = query.join_from(t.instance, t.run, t.CURRENT_RUN).order_by(_c.slot.desc(), _c.id.desc())
    return list(map(AttentionRow._make, read_at_once(connection, query)))


def may_have_succeeded(connection: Connection) -> set[InstanceKey]:
    """The failed instances with a lost task whose SQL may have committed."""
    task, attempt = t.task_state.c, t.attempt.c
    is_last = (attempt.instance_id == _c.id) & (attempt.task == task.task) & (attempt.number == task.attempts)
    query = select(_c.definition_id, _c.period).join_from(t.instance, t.task_state).join(t.attempt, is_last)
    failed_or_stale = select(_c.id).where(text(f"({t.FAILED_OR_STALE})"), t.SCHEDULED).correlate(None)
    query = query.where(_c.id.in_(failed_or_stale), task.state == TaskState.FAILED, task.cause == Cause.LOST)
    # Attempts that were stored before messages had codes have only this text.
    has_text = attempt.message.contains("; some of its changes may be committed")
    query = query.where(attempt.message_code.contains("scheduler.may_be_committed") | has_text)
    return {InstanceKey(*row) for row in connection.execute(query)}
