"""Reads the event table: what happened to workflows, operations and datasets."""

from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    ScalarSelect,
    func,
    select,
    text,
)

from dawnline.store.queries.reads import Rows
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import from_json, to_json

_event = t.event.c


def of_operation(connection: Connection, operation: int, limit: int) -> Rows:
    """The newest first."""
    query = select(t.event).where(text(t.STEERING), _event.operation_id == operation)
    return connection.execute(query.order_by(_event.sequence.desc()).limit(limit)).all()


def of_workflow_operations(connection: Connection, workflow: int, before: int | None, limit: int) -> Rows:
    """For the operations that run it, each with its `operation_kind`. The newest first."""
    subject = t.operation_subject.c
    steered = select(t.event).where(text(t.STEERING)).subquery()
    query = (
        select(steered, t.operation.c.kind.label("operation_kind"))
        .join(t.operation, t.operation.c.id == steered.c.operation_id)
        .where(select(subject.operation_id).filter_by(operation_id=t.operation.c.id, definition_id=workflow).exists())
    )
    query = query if before is None else query.where(steered.c.sequence < before)
    return connection.execute(query.order_by(steered.c.sequence.desc()).limit(limit)).all()


def resumer(operation: int | ColumnElement[Any], time: float | ColumnElement[Any]) -> ScalarSelect[Any]:
    """The user who had last resumed an operation at that time, or NULL. What it runs from then on is their doing."""
    query = select(_event.actor).where(text(t.STEERING), _event.operation_id == operation, _event.time <= time)
    query = query.where(_event.kind == "resume", _event.actor.is_not(None))
    return query.order_by(_event.sequence.desc()).limit(1).correlate_except(t.event).scalar_subquery()


def find_resumer(connection: Connection, operation: int, time: float) -> str | None:
    user: str | None = connection.scalar(select(resumer(operation, time)))
    return user


def of_workflow(
    connection: Connection, workflow: int, periods: tuple[int, int] | None, before: int | None, limit: int
) -> Rows:
    """The newest first: those of a workflow's instances in a range of periods, or else all that a user did to it."""
    c = t.event.c
    query = select(t.event).where(c.definition_id == workflow)
    if periods is None:
        query = query.where(c.actor.is_not(None) | (c.kind == "held"))
    else:
        query = query.where(c.period.between(*periods))
    if before is not None:
        query = query.where(c.sequence < before)
    return connection.execute(query.order_by(c.sequence.desc()).limit(limit)).all()


class DatasetUpdate(NamedTuple):
    time: float
    bizdate: str


def latest_dataset_update(connection: Connection, workflow: int, dataset: str) -> DatasetUpdate | None:
    """That of the latest period, which the index has last. A backfill of older ones does not count."""
    c = t.event.c
    # Not LIKE, which on SQLite takes no heed of letter case.
    start = to_json({"dataset": dataset}).removesuffix("}")
    query = select(c.time, c.detail).where(c.definition_id == workflow, c.period.is_not(None), c.kind == "dataset")
    query = query.where(func.substr(c.detail, 1, len(start)) == start)
    row = connection.execute(query.order_by(c.period.desc(), c.sequence.desc()).limit(1)).first()
    return DatasetUpdate(row.time, from_json(row.detail)["bizdate"]) if row else None


def has_event(connection: Connection, workflow: int, period: int, kind: str) -> bool:
    c = t.event.c
    query = select(c.sequence).where(c.definition_id == workflow, c.period == period, c.kind == kind)
    return connection.scalar(query.limit(1)) is not None
