"""The filters and sort orders for searching runs and attempts, and the queries that read the rows found."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, and_, case, cast, func, or_, select, text, tuple_

from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import ACTIVE, Cause, InstanceState
from dawnline.model.fields import Count
from dawnline.store.queries.event_log import resumer
from dawnline.store.queries.history_search import Condition, Filter, Fragment, HistoryTable, Place
from dawnline.store.queries.reads import AnyRow, named_rows
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once

RunCause = Literal["timer", OperationKind, "trigger", "datasets", "call"]
AttemptState = Literal["running", "success", "failed", "cancelled", "waiting"]
RunSort = Literal["slot", "bizdate", "started", "ended", "duration"]
AttemptSort = Literal[RunSort, "queue_time", "number", "rows_read", "rows_written", "rows_dirty"]

_FEW_WORKFLOWS = 500
_FEW_INSTANCES = 2000

_i, _r, _a, _o = t.instance.c, t.run.c, t.attempt.c, t.operation.c

RUNS = HistoryTable(t.run, (_r.created, _r.instance_id, _r.number), _r.created)
ATTEMPTS = HistoryTable(t.attempt, (_a.id,), _a.started)
_INSTANCE = _i["definition_id", "period", "scope", "slot", "data_start", "data_end", "bizdate"]
_IS_LATEST = _r.number == _i.run
_RUN_STATE = case((_IS_LATEST, _i.state), else_=_r.state)
_REQUESTED = case((_o.request_id.startswith("trigger "), "trigger"), else_=_o.kind)
_ATTEMPT_STATE = case(
    (_a.ended.is_(None), "running"),
    (_a.cause.is_(None), "success"),
    (_a.stopping == Cause.KILLED.value, "cancelled"),
    (_a.cause == Cause.NOT_YET.value, "waiting"),
    else_="failed",
)


def _of_operation(value: ColumnElement[Any]) -> ColumnElement[Any]:
    return select(value).where(_o.id == _r.operation_id).correlate(t.run).scalar_subquery()


_USER = func.coalesce(resumer(_r.operation_id, _r.created), _of_operation(_o.requested_by))
_RUN_CAUSE = case((_r.operation_id.is_(None), func.coalesce(_r.origin, "timer")), else_=_of_operation(_REQUESTED))


def instance_conditions(
    workflows: Collection[int] | None, first: date | None, last: date | None, adhoc: bool | None
) -> Iterator[Condition]:
    if workflows is not None:
        yield _is_among(workflows)
    if first is not None:
        yield _i.bizdate >= first.isoformat()
    if last is not None:
        yield _i.bizdate <= last.isoformat()
    if adhoc is not None:
        yield ~t.SCHEDULED if adhoc else t.SCHEDULED


class RunFilter(Filter):
    state: list[InstanceState] = []
    cause: list[RunCause] = []
    user: Fragment | None = None
    """A part of the name of the user who requested the run."""
    version: Count | None = None
    operation: int | None = Field(default=None, ge=0, lt=2**63)
    latest: bool = False
    """Only each instance's latest run."""
    stale: bool = False
    """Only the latest runs of stale instances."""

    def conditions(self, of_instance: list[Condition]) -> Iterator[Condition]:
        if self.version is not None:
            yield _r.version == self.version
        if self.operation is not None:
            yield _r.operation_id == self.operation
        if self.user:
            yield and_(_r.operation_id.is_not(None), _USER.icontains(self.user, autoescape=True))
        if self.cause:
            yield _RUN_CAUSE.in_(self.cause)
        of_instance = [*of_instance, _RUN_STATE.in_(self.state)] if self.state else [*of_instance]
        of_instance += [_IS_LATEST] if self.latest or self.stale else []
        of_instance += [_i.stale] if self.stale else []
        if of_instance:
            yield _of_instance(RUNS, and_(*of_instance))


class AttemptFilter(Filter):
    state: list[AttemptState] = []
    cause: list[Cause] = []
    task: Fragment | None = None
    """A part of the task's current or first name."""
    worker: Fragment | None = None
    error: Fragment | None = None
    """A part of the attempt's message."""
    retried: bool = False
    """Leave out the first attempt of each task."""

    def conditions(self, of_instance: list[Condition], renamed: Collection[tuple[int, str]]) -> Iterator[Condition]:
        """`renamed` has the workflow and key of each task that matches `task` only by its current name."""
        if self.state:
            yield _ATTEMPT_STATE.in_(self.state)
        if self.cause:
            yield _a.cause.in_(self.cause)
        if self.retried:
            yield _a.number > 1
        for column, fragment in ((_a.worker, self.worker), (_a.message, self.error)):
            if fragment:
                yield and_(column != "", column.icontains(fragment, autoescape=True))
        if self.task:
            ways: list[Condition] = [_a.task.icontains(self.task, autoescape=True)]
            for key in {key for _, key in renamed}:
                owners = _is_among([workflow for workflow, each in renamed if each == key])
                ways.append(and_(_a.task == key, _of_instance(ATTEMPTS, owners)))
            yield or_(*ways)
        if of_instance:
            yield _of_instance(ATTEMPTS, and_(*of_instance))


def _is_among(workflows: Collection[int]) -> Condition:
    """Uses a mask with one byte for each id. A list of thousands would be sent and indexed again for each chunk."""
    mask = bytearray(max(workflows, default=0))
    for id_ in workflows:
        mask[id_ - 1] = 1
    byte = func.substr(sa.literal(bytes(mask), sa.LargeBinary), cast(_i.definition_id, sa.Integer), 1)
    return byte == sa.literal(b"\1", sa.LargeBinary)


def _of_instance(source: HistoryTable, value: ColumnElement[Any]) -> ColumnElement[Any]:
    """Looks up a value for each row. With a join, the planner might start by reading all instances."""
    query = select(value).select_from(t.instance).where(_i.id == source.table.c.instance_id)
    return query.correlate(source.table).scalar_subquery()


def sort_value(source: HistoryTable, sort: AttemptSort, now: float) -> ColumnElement[Any]:
    c = source.table.c
    match sort:
        case "slot":
            return _of_instance(source, _i.slot)
        case "bizdate":
            return _of_instance(source, cast(func.replace(_i.bizdate, "-", ""), sa.Integer))
        case "duration":
            return func.coalesce(c.ended, now) - c.started
        case "queue_time":
            return c.started - c.queued
    return c[sort]


def few_instances(
    connection: Connection, workflows: Collection[int] | None, where: RunFilter | AttemptFilter
) -> list[int] | None:
    """Returns the ids of the only instances that can match, if an index finds them and they are few."""
    ways: list[Select[Any]] = []
    states = set[str](where.state)
    if workflows is not None and len(workflows) <= _FEW_WORKFLOWS:
        ways.append(select(_i.id).where(_i.definition_id.in_(workflows)))
    if isinstance(where, AttemptFilter):
        if states == {"running"}:
            ways.append(select(_a.instance_id).where(_a.ended.is_(None)))
    elif states and states <= ACTIVE:
        ways.append(select(_i.id).where(text(t.NOT_OVER)))
    elif where.stale or (where.latest and states and states <= set(t.FAILED_STATES)):
        ways.append(select(_i.id).where(text(f"({t.FAILED_OR_STALE})")))
    for query in ways:
        if len(rows := read_at_once(connection, query.limit(_FEW_INSTANCES + 1))) <= _FEW_INSTANCES:
            return [id_ for (id_,) in rows]
    return None


def runs(connection: Connection, places: Sequence[Place]) -> list[AnyRow]:
    """Returns the rows in the order of `places`."""
    query = select(
        *_INSTANCE,
        *_r["instance_id", "number", "version", "operation_id", "params", "created", "started", "ended"],
        *(_i.stale, _i.run.label("latest"), _i.state.label("instance_state"), _RUN_STATE.label("state")),
        *(_RUN_CAUSE.label("cause"), _USER.label("user")),
    ).join_from(t.run, t.instance)
    ids, keys = {place[1] for place in places}, [place[1:] for place in places]
    query = query.where(_r.instance_id.in_(ids), _i.id.in_(ids), tuple_(_r.instance_id + 0, _r.number).in_(keys))
    rows = {(row.instance_id, row.number): row for row in named_rows(connection, query)}
    return [rows[key] for key in keys]


def attempts(connection: Connection, places: Sequence[Place]) -> list[AnyRow]:
    """Returns the rows in the order of `places`."""
    own = _a["id", "instance_id", "task", "run", "number", "queued", "queue", "worker", "resolved", "started", "ended"]
    result = _a["cause", "exit_code", "message", "message_code", "rows_read", "rows_written", "rows_dirty"]
    # An earlier run may have been purged before its attempts.
    version = select(_r.version).where(_r.instance_id == _a.instance_id, _r.number == _a.run).scalar_subquery()
    query = select(*_INSTANCE, *own, *result, _ATTEMPT_STATE.label("state"), version.label("version"))
    query = query.add_columns(_i.state.label("instance_state")).join_from(t.attempt, t.instance)
    rows = {row.id: row for row in named_rows(connection, query.where(_a.id.in_([id_ for (id_,) in places])))}
    return [rows[id_] for (id_,) in places]


def task_counts(connection: Connection, instances: Collection[int]) -> Mapping[int, dict[str, int]]:
    """Counts tasks by instance and state."""
    c = t.task_state.c
    query = select(c.instance_id, c.state, func.count().label("tasks")).where(c.instance_id.in_(instances))
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for id_, state, count in read_at_once(connection, query.group_by(c.instance_id, c.state)):
        counts[id_][state] = count
    return counts


def failures(connection: Connection, instances: Collection[int]) -> dict[tuple[int, int], AnyRow]:
    """Returns by instance and run the first attempt that failed and was not retried in that run."""
    later = t.attempt.alias().c
    again = select(later.id).filter_by(instance_id=_a.instance_id, task=_a.task, run=_a.run).where(later.id > _a.id)
    query = select(*_a["instance_id", "run", "task", "cause", "message", "message_code"]).order_by((_a.id + 0).desc())
    query = query.where(_a.instance_id.in_(instances), _ATTEMPT_STATE == "failed", ~again.exists())
    return {(row.instance_id, row.run): row for row in named_rows(connection, query)}
