"""Reads lists of operations, and the steps of their plans."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, and_, func, select

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import ItemState
from dawnline.model.fields import Text
from dawnline.store.queries.history_search import Condition, Filter, Fragment
from dawnline.store.queries.reads import Rows, VisibleWorkflows, newest_first
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once

WORKFLOWS_NAMED = 5
_blocked, _step = t.blocked_step.c, t.plan_item.c


def workflows_of(connection: Connection, operations: Collection[int]) -> dict[int, tuple[int, list[int]]]:
    """Returns how many workflows each operation runs, and the ids of the first few."""
    c = t.operation_subject.c
    own = select(c.definition_id).where(c.operation_id == t.operation.c.id)
    total = own.with_only_columns(func.count()).scalar_subquery().label("total")
    first = (
        own.order_by(c.definition_id).offset(place).limit(1).scalar_subquery().label(f"workflow_{place}")
        for place in range(WORKFLOWS_NAMED)
    )
    rows = read_at_once(connection, select(t.operation.c.id, total, *first).where(t.operation.c.id.in_(operations)))
    return {id_: (count, [each for each in ids if each is not None]) for id_, count, *ids in rows}


def item_instances(connection: Connection, operation_id: int, ordinals: Collection[int]) -> dict[int, Sequence[Any]]:
    """Returns id, run and state by ordinal, for the items whose instance is stored."""
    item, instance = t.plan_item.c, t.instance.c
    is_same = and_(*(item[name] == instance[name] for name in ("definition_id", "period", "scope")))
    query = select(item.ordinal, *instance["id", "run", "state"]).join_from(t.plan_item, t.instance, is_same)
    rows = read_at_once(connection, query.where(item.operation_id == operation_id, item.ordinal.in_(ordinals)))
    return {row[0]: row[1:] for row in rows}


class OperationFilter(Filter):
    kind: list[OperationKind] = []
    name: Text | None = None
    search: Fragment | None = None
    """A part of the name, in any letter case."""
    user: Fragment | None = None
    """A part of the name of the user who requested the operation."""
    within: Text | None = None
    """Only operations that run a workflow of this space."""
    unended: bool = False

    def conditions(self) -> Iterator[Condition]:
        c, subject = t.operation.c, t.operation_subject.c
        if self.kind:
            yield c.kind.in_(self.kind)
        if self.name is not None:
            yield c.name == self.name
        if self.search:
            yield c.name.icontains(self.search, autoescape=True)
        if self.user:
            yield c.requested_by.icontains(self.user, autoescape=True)
        if self.unended:
            yield c.ended.is_(None)
        if self.within is not None:
            space = select(t.definition.c.space).where(t.definition.c.id == subject.definition_id).scalar_subquery()
            there = select(subject.definition_id).where(subject.operation_id == c.id, space == self.within)
            yield there.limit(1).scalar_subquery().is_not(None)


def operations(
    connection: Connection,
    before: int | None,
    limit: int,
    workflow: int | None,
    scope: VisibleWorkflows | None,
    *conditions: Condition,
) -> Rows:
    """With a scope, returns only the operations that run nothing outside the scope."""
    query = select(t.operation).where(*conditions)
    if scope is not None:
        c = t.operation_subject.c
        own = select(c.definition_id).where(c.operation_id == t.operation.c.id)
        query = query.where(own.exists(), ~own.where(c.definition_id.not_in(scope.ids())).exists())
    if workflow is not None:
        plans = select(t.plan_item.c.operation_id).where(t.plan_item.c.definition_id == workflow, t.plan_item.c.runs)
        query = query.where(t.operation.c.id.in_(plans))
    return newest_first(connection, query, t.operation.c.id, before, limit)


def unfinished_workflows(connection: Connection) -> set[int]:
    """Returns the workflows of the operations that have not ended or that have a blocked step."""
    subject, unended = t.operation_subject.c, select(t.operation.c.id).where(t.operation.c.ended.is_(None))
    operations = unended.union(select(_blocked.operation_id))
    return set(connection.scalars(select(subject.definition_id).where(subject.operation_id.in_(operations))))


def is_pending_or_blocked(connection: Connection, key: InstanceKey) -> bool:
    """Whether an operation has still to run an instance, now or once its upstream is fixed."""
    blocked = select(_blocked.ordinal).filter_by(operation_id=_step.operation_id, ordinal=_step.ordinal).exists()
    steps = select(_step.ordinal).filter_by(definition_id=key.workflow, period=key.period, scope=key.scope)
    return connection.scalar(steps.where(_step.runs, blocked | (_step.state == ItemState.PENDING)).limit(1)) is not None
