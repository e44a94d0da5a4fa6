"""What the lists of operations, and of their items, read beside those rows."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, and_, func, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.bulk_reads import read_at_once

WORKFLOWS_NAMED = 5


class OperationWorkflows(NamedTuple):
    """The workflows that an operation runs."""

    total: int
    first: list[int]


class ItemInstance(NamedTuple):
    """An item's instance."""

    id: int
    run: int
    state: str


def reaches(connection: Connection, operations: Collection[int]) -> dict[int, OperationWorkflows]:
    c = t.operation_subject.c
    own = select(c.definition_id).where(c.operation_id == t.operation.c.id)
    total = own.with_only_columns(func.count()).scalar_subquery().label("total")
    first = (
        own.order_by(c.definition_id).offset(place).limit(1).scalar_subquery().label(f"workflow_{place}")
        for place in range(WORKFLOWS_NAMED)
    )
    rows = read_at_once(connection, select(t.operation.c.id, total, *first).where(t.operation.c.id.in_(operations)))
    return {id_: OperationWorkflows(count, [each for each in ids if each is not None]) for id_, count, *ids in rows}


def instances(connection: Connection, operation_id: int, ordinals: Collection[int]) -> dict[int, ItemInstance]:
    """By ordinal, for the items whose instance is stored."""
    item, instance = t.plan_item.c, t.instance.c
    is_same = and_(*(item[name] == instance[name] for name in ("definition_id", "period", "scope")))
    query = select(item.ordinal, *instance[ItemInstance._fields]).join_from(t.plan_item, t.instance, is_same)
    rows = read_at_once(connection, query.where(item.operation_id == operation_id, item.ordinal.in_(ordinals)))
    return {ordinal: ItemInstance(*rest) for ordinal, *rest in rows}
