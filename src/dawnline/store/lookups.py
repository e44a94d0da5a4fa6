"""Looking up what is known of one instance, without loading it."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo

from sqlalchemy import bindparam, func, literal_column, select, text, true

from dawnline.core.state.dependencies import UpstreamState
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import FINISHED, Halt, InstanceState, ItemState, TaskState, has_finished
from dawnline.model.dates.slots import Slot
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Cursor, Statement, matching

SCHEDULED = t.instance.c.scope == literal_column("''")
BY_KEY = matching(t.instance, "definition_id", "period", "scope")

SECONDS = t.instance.c.data_end - t.instance.c.data_start
"""The length of an instance's period."""

_COMMON = (*t.instance.c["state", "halt", "early_for"], SECONDS)
_INSTANCE = Statement(select(*_COMMON, *t.instance.c["state", "success", "stale"]).where(BY_KEY))
_TASK = Statement(
    select(*_COMMON, *t.task_state.c["state", "success", "stale", "succeeded", "cause"])
    .join_from(t.instance, t.task_state)
    .where(BY_KEY, matching(t.task_state, "task"))
)
_NEXT_PERIOD = Statement(
    select(func.min(t.instance.c.period)).where(
        matching(t.instance, "definition_id"), t.instance.c.period > bindparam("after"), SCHEDULED
    )
)
_LAST_SUCCESS = Statement(
    select(t.instance.c.period)
    .join_from(t.instance, t.task_state)
    .where(matching(t.instance, "definition_id"), matching(t.task_state, "task"), SCHEDULED)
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
_READ_AT_ALL = Statement(
    text(
        "SELECT id, period FROM unnest(CAST(:ids AS bigint[]), CAST(:periods AS bigint[])) AS asked (id, period),"
        " LATERAL (SELECT FROM input WHERE upstream_id = id AND upstream_period = period LIMIT 1) AS first"
    )
)


def read_at_all(cursor: Cursor, keys: Sequence[InstanceKey]) -> tuple[InstanceKey, ...]:
    """For PostgreSQL: those of which any task has read something."""
    rows = cursor.rows(_READ_AT_ALL, [key.workflow for key in keys], [key.period for key in keys])
    return tuple(InstanceKey(*row) for row in rows)


def outcome(cursor: Cursor, key: InstanceKey, task: str | None) -> UpstreamState | None:
    rows = cursor.rows(_INSTANCE, *key) if task is None else cursor.rows(_TASK, *key, task)
    if not rows:
        return None
    instance_state, halt, early_for, seconds, state, success, stale, *of_task = rows[0]
    succeeded = bool(of_task[0]) if of_task else state == InstanceState.SUCCESS
    finished = has_finished(state, of_task[1]) if of_task else state in FINISHED
    halt = halt and Halt(halt)
    return UpstreamState(
        InstanceState(instance_state), halt, early_for, succeeded, finished, success, bool(stale), seconds
    )


def next_period(cursor: Cursor, workflow: int, after: int) -> int | None:
    key: int | None = cursor.rows(_NEXT_PERIOD, workflow, after)[0][0]
    return key


def last_success(cursor: Cursor, workflow: int, task: str) -> int | None:
    return next((period for (period,) in cursor.rows(_LAST_SUCCESS, workflow, task)), None)


def was_deleted(cursor: Cursor, key: InstanceKey) -> bool:
    return bool(cursor.rows(_WAS_DELETED, key.workflow, key.period))


def pending_steps(cursor: Cursor, key: InstanceKey) -> list[tuple[int, int]]:
    return [(operation, ordinal) for operation, ordinal in cursor.rows(_PENDING_STEPS, *key)]


def stored_slot(zone: tzinfo, period: int, at: float, start: float, end: float, bizdate: str) -> Slot:
    times = [datetime.fromtimestamp(time, zone) for time in (at, start, end)]
    return Slot(period, times[0], times[1], times[2], date.fromisoformat(bizdate))
