"""Reads lists of operations, and the steps of their plans."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    func,
    select,
)

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import ItemState
from dawnline.store.queries.reads import Rows, VisibleWorkflows
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once

WORKFLOWS_NAMED = 5
_blocked, _step = t.blocked_step.c, t.plan_item.c


class OperationWorkflows(NamedTuple):
    """The workflows that an operation runs."""

    total: int
    first: list[int]


class ItemInstance(NamedTuple):
    """An item's instance."""

    id: int
    run: int
    state: str


def workflows_of(connection: Connection, operations: Collection[int]) -> dict[int, OperationWorkflows]:
    c = t.operation_subject.c
    own = select(c.definition_id).where(c.operation_id == t.operation.c.id)
    total = own.with_only_columns(func.count()).scalar_subquery().label("total")
    first = (
        own.order_by(c.definition_id).offset(place).limit(1).scalar_subquery().label(f"workflow_{place}")
        for place in range(WORKFLOWS_NAMED)
    )
    rows = read_at_once(connection, select(t.operation.c.id, total, *first).where(t.operation.c.id.in_(operations)))
    return {id_: OperationWorkflows(count, [each for each in ids if each is not None]) for id_, count, *ids in rows}


def item_instances(connection: Connection, operation_id: int, ordinals: Collection[int]) -> dict[int, ItemInstance]:
    """By ordinal, for the items whose instance is stored."""
    item, instance = t.plan_item.c, t.instance.c
    is_same = and_(*(item[name] == instance[name] for name in ("definition_id", "period", "scope")))
    query = select(item.ordinal, *instance[ItemInstance._fields]).join_from(t.plan_item, t.instance, is_same)
    rows = read_at_once(connection, query.where(item.operation_id == operation_id, item.ordinal.in_(ordinals)))
    return {ordinal: ItemInstance(*rest) for ordinal, *rest in rows}


@dataclass(frozen=True)
class OperationFilter:
    kinds: Collection[str] = ()
    name: str | None = None
    search: str | None = None
    user: str | None = None
    within: str | None = None
    unended: bool = False


def operations(
    connection: Connection,
    before: int | None,
    limit: int,
    workflow: int | None = None,
    scope: VisibleWorkflows | None = None,
    where: OperationFilter | None = None,
) -> Rows:
    """With a scope, those that run nothing outside it."""
    query = select(t.operation).order_by(t.operation.c.id.desc()).limit(limit)
    if where is not None:
        query = query.where(*_operation_conditions(where))
    if scope is not None:
        c = t.operation_subject.c
        own = select(c.definition_id).where(c.operation_id == t.operation.c.id)
        query = query.where(own.exists(), ~own.where(c.definition_id.not_in(scope.ids())).exists())
    if workflow is not None:
        plans = select(t.plan_item.c.operation_id).where(t.plan_item.c.definition_id == workflow, t.plan_item.c.runs)
        query = query.where(t.operation.c.id.in_(plans))
    return connection.execute(query if before is None else query.where(t.operation.c.id < before)).all()


def _operation_conditions(where: OperationFilter) -> Iterator[ColumnElement[bool]]:
    c = t.operation.c
    if where.kinds:
        yield c.kind.in_(where.kinds)
    if where.name is not None:
        yield c.name == where.name
    if where.search:
        yield c.name.icontains(where.search, autoescape=True)
    if where.user:
        yield c.requested_by.icontains(where.user, autoescape=True)
    if where.unended:
        yield c.ended.is_(None)
    if where.within is not None:
        subject = t.operation_subject.c
        space = select(t.definition.c.space).where(t.definition.c.id == subject.definition_id).scalar_subquery()
        there = select(subject.definition_id).where(subject.operation_id == c.id, space == where.within)
        yield there.limit(1).scalar_subquery().is_not(None)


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
