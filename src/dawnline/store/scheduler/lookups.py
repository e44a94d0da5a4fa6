"""Small queries that the core makes about stored instances and plans, without loading them."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, tzinfo
from itertools import starmap

from sqlalchemy import Connection, and_, bindparam, false, func, literal_column, select, text, true, tuple_

from dawnline.core.state.dependencies import UpstreamState
from dawnline.core.state.history import Hold
from dawnline.core.state.instances import Input, InstanceKey
from dawnline.core.state.states import FINISHED, Halt, InstanceState, ItemState, TaskState, has_finished
from dawnline.model.dates.slots import Slot
from dawnline.store.database import is_postgresql
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Cursor, Statement, matching

BY_KEY = matching(t.instance, "definition_id", "period", "scope")
_SECONDS = t.instance.c.data_end - t.instance.c.data_start
"""The length of an instance's period."""
_COMMON = (*t.instance.c["state", "halt", "early_for"], _SECONDS)
_INSTANCE = Statement(select(*_COMMON, *t.instance.c["state", "success", "stale"]).where(BY_KEY))
_TASK = Statement(
    select(*_COMMON, *t.task_state.c["state", "success", "stale", "succeeded", "cause"])
    .join_from(t.instance, t.task_state)
    .where(BY_KEY, matching(t.task_state, "task"))
)
_LATER = (matching(t.instance, "definition_id"), t.instance.c.period > bindparam("after"), t.SCHEDULED)
_NEXT_PERIOD = Statement(select(func.min(t.instance.c.period)).where(*_LATER))
_LAST_SUCCESS = Statement(
    select(t.instance.c.period)
    .join_from(t.instance, t.task_state)
    .where(matching(t.instance, "definition_id"), matching(t.task_state, "task"), t.SCHEDULED)
    .where(t.instance.c.early_for.is_(None), t.task_state.c.state == literal_column(f"'{TaskState.SUCCESS}'"))
    .order_by(t.instance.c.period.desc())
    .suffix_with("LIMIT 1")
)
_WAS_DELETED = Statement(select(t.deleted.c.period).where(matching(t.deleted, "definition_id", "period")))
_PENDING_STEPS = Statement(
    select(*t.plan_item.c["operation_id", "ordinal"])
    .join_from(t.plan_item, t.operation, t.operation.c.id == t.plan_item.c.operation_id)
    .where(matching(t.plan_item, "definition_id", "period", "scope"))
    .where(t.plan_item.c.state == literal_column(f"'{ItemState.PENDING}'"), t.plan_item.c.runs == true())
    .order_by(t.plan_item.c.operation_id)
)
_HAVE_READERS = Statement(
    text(
        "SELECT id, period FROM unnest(CAST(:ids AS bigint[]), CAST(:periods AS bigint[])) AS asked (id, period),"
        " LATERAL (SELECT FROM input WHERE upstream_id = id AND upstream_period = period LIMIT 1) AS first"
    )
)
_FRESH_READERS = Statement(
    select(*t.instance.c["definition_id", "period"], *t.input_.c["upstream_task", "success"])
    .distinct()
    .join_from(t.input_, t.instance, t.input_.c.instance_id == t.instance.c.id)
    .join(t.task_state, and_(t.task_state.c.instance_id == t.instance.c.id, t.task_state.c.task == t.input_.c.task))
    .where(matching(t.input_, "upstream_id", "upstream_period"), t.SCHEDULED)
    .where(t.task_state.c.succeeded == true(), t.task_state.c.stale == false())
)
_blocked, _step = t.blocked_step.c, t.plan_item.c
_other = t.plan_item.alias()
_IS_PLANNED_ELSEWHERE = (
    select(_other.c.ordinal)
    .join(t.operation, t.operation.c.id == _other.c.operation_id)
    .where(*(_other.c[name] == _step[name] for name in ("definition_id", "period", "scope")))
    .where(_other.c.runs, _other.c.state == ItemState.PENDING, _other.c.operation_id != _step.operation_id)
    .exists()
)
_FIXED = select(_blocked.operation_id).distinct().where(text("fixed")).order_by(_blocked.operation_id.desc())


class HistoryLookups:
    """Use it only inside a transaction of its connection."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._cursor = Cursor(connection)

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None:
        rows = self._cursor.rows(_INSTANCE, *key) if task is None else self._cursor.rows(_TASK, *key, task)
        if not rows:
            return None
        instance_state, halt, early_for, seconds, state, success, stale, *of_task = rows[0]
        succeeded = bool(of_task[0]) if of_task else state == InstanceState.SUCCESS
        finished = has_finished(state, of_task[1]) if of_task else state in FINISHED
        instance_state, halt = InstanceState(instance_state), halt and Halt(halt)
        return UpstreamState(instance_state, halt, early_for, succeeded, finished, success, bool(stale), seconds)

    def was_deleted(self, key: InstanceKey) -> bool:
        return bool(self._cursor.rows(_WAS_DELETED, key.workflow, key.period))

    def next_period(self, workflow: int, after: int) -> int | None:
        key: int | None = self._cursor.rows(_NEXT_PERIOD, workflow, after)[0][0]
        return key

    def last_success(self, workflow: int, task: str) -> int | None:
        return next((period for (period,) in self._cursor.rows(_LAST_SUCCESS, workflow, task)), None)

    def pending_steps(self, key: InstanceKey) -> list[tuple[int, int]]:
        return [(operation, ordinal) for operation, ordinal in self._cursor.rows(_PENDING_STEPS, *key)]

    def next_release(self, excluded: Collection[int]) -> tuple[int, int] | None:
        """The newest operation goes first, so that its parameter values are the ones that count."""
        is_same = and_(_step.operation_id == _blocked.operation_id, _step.ordinal == _blocked.ordinal)
        blocked = select(_step.ordinal).join(t.blocked_step, is_same).where(_step.runs)
        for operation in [each for each in self.connection.scalars(_FIXED) if each not in excluded]:
            steps = blocked.where(_step.operation_id == operation)
            if self.connection.scalar(steps.where(_IS_PLANNED_ELSEWHERE).limit(1)) is None:
                count = select(func.count()).select_from(steps.subquery())
                return operation, self.connection.execute(count).scalar_one()
        return None

    def has_blocked_steps(self, operation: int) -> bool:
        query = select(_blocked.ordinal).where(_blocked.operation_id == operation)
        return self.connection.scalar(query.limit(1)) is not None

    def periods(self, workflow: int, keys: range) -> dict[int, float]:
        c = t.instance.c
        query = select(c.period, _SECONDS).where(c.definition_id == workflow, t.SCHEDULED)
        query = query.where(c.period.between(keys.start, keys.stop - 1), c.halt.is_distinct_from(Halt.WITHDRAWN))
        return dict(self.connection.execute(query).all())

    def holds(self, workflow: int) -> Iterable[Hold]:
        query = select(t.hold).where(t.hold.c.definition_id == workflow).order_by(t.hold.c.first)
        return list(starmap(Hold, self.connection.execute(query)))

    def left_unrun_by(self, key: InstanceKey) -> int | None:
        o = t.operation.c
        query = select(func.max(o.id)).join_from(t.plan_item, t.operation, o.id == _step.operation_id)
        query = query.where(tuple_(_step.definition_id, _step.period, _step.scope) == tuple_(*key), _step.runs)
        query = query.where(_step.state == ItemState.NOT_RUN, o.kind.in_(("backfill", "catchup")), o.ended.is_not(None))
        operation: int | None = self.connection.scalar(query)
        return operation

    def fresh_readers(self, *upstreams: InstanceKey) -> Iterable[tuple[InstanceKey, Input]]:
        if len(upstreams) > 1 and is_postgresql(self.connection):  # Each statement is a round trip.
            ids, periods = [key.workflow for key in upstreams], [key.period for key in upstreams]
            upstreams = tuple(starmap(InstanceKey, self._cursor.rows(_HAVE_READERS, ids, periods)))
        return [
            (InstanceKey(*key), Input(upstream, task or None, success))
            for upstream in upstreams
            for *key, task, success in self._cursor.rows(_FRESH_READERS, upstream.workflow, upstream.period)
        ]


def stored_slot(zone: tzinfo, period: int, at: float, start: float, end: float, bizdate: str) -> Slot:
    times = [datetime.fromtimestamp(time, zone) for time in (at, start, end)]
    return Slot(period, times[0], times[1], times[2], date.fromisoformat(bizdate))
