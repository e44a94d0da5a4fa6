"""Reads the steps that were not run because another instance had not succeeded."""

from collections.abc import Collection

from sqlalchemy import Connection, and_, func, select, text

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import ItemState
from dawnline.store.schema import tables as t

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


def blockers(connection: Connection) -> set[int]:
    return set(connection.scalars(select(_blocked.definition_id).distinct()))


def has_any(connection: Connection, operation: int) -> bool:
    return connection.scalar(select(_blocked.ordinal).where(_blocked.operation_id == operation).limit(1)) is not None


def unfinished_workflows(connection: Connection) -> set[int]:
    """Those of the operations that have not ended, or that have a blocked step."""
    subject, unended = t.operation_subject.c, select(t.operation.c.id).where(t.operation.c.ended.is_(None))
    operations = unended.union(select(_blocked.operation_id))
    return set(connection.scalars(select(subject.definition_id).where(subject.operation_id.in_(operations))))


def is_pending_or_blocked(connection: Connection, key: InstanceKey) -> bool:
    """Whether an operation has still to run an instance, now or once its upstream is fixed."""
    blocked = select(_blocked.ordinal).filter_by(operation_id=_step.operation_id, ordinal=_step.ordinal).exists()
    steps = select(_step.ordinal).filter_by(definition_id=key.workflow, period=key.period, scope=key.scope)
    return connection.scalar(steps.where(_step.runs, blocked | (_step.state == ItemState.PENDING)).limit(1)) is not None


def next_release(connection: Connection, excluded: Collection[int]) -> tuple[int, int] | None:
    """The newest operation goes first, so that its parameter values are the ones that count."""
    is_same = and_(_step.operation_id == _blocked.operation_id, _step.ordinal == _blocked.ordinal)
    for operation in [each for each in connection.scalars(_FIXED) if each not in excluded]:
        steps = select(_step.ordinal).join(t.blocked_step, is_same).where(_step.operation_id == operation, _step.runs)
        if connection.scalar(steps.where(_IS_PLANNED_ELSEWHERE).limit(1)) is None:
            return operation, connection.execute(select(func.count()).select_from(steps.subquery())).scalar_one()
    return None
