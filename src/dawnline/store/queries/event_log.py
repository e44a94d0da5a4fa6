"""Reads the event table: what happened to workflows, operations and datasets."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, ScalarSelect, func, select, text

from dawnline.store.queries.reads import Rows, newest_first
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import from_json, to_json

_c = t.event.c


def of_operation(connection: Connection, operation: int, limit: int) -> Rows:
    """Returns the events that paused, resumed or ended an operation."""
    query = select(t.event).where(text(t.STEERING), _c.operation_id == operation)
    return newest_first(connection, query, _c.sequence, None, limit)


def of_workflow_operations(connection: Connection, workflow: int, before: int | None, limit: int) -> Rows:
    """Returns the events of the operations that run a workflow, each with its `operation_kind`."""
    subject = t.operation_subject.c
    steered = select(t.event).where(text(t.STEERING)).subquery()
    query = (
        select(steered, t.operation.c.kind.label("operation_kind"))
        .join(t.operation, t.operation.c.id == steered.c.operation_id)
        .where(select(subject.operation_id).filter_by(operation_id=t.operation.c.id, definition_id=workflow).exists())
    )
    return newest_first(connection, query, steered.c.sequence, before, limit)


def resumer(operation: int | ColumnElement[Any], time: float | ColumnElement[Any]) -> ScalarSelect[Any]:
    """The user who had last resumed an operation at that time, or NULL. Later runs are credited to that user."""
    query = select(_c.actor).where(text(t.STEERING), _c.operation_id == operation, _c.time <= time)
    query = query.where(_c.kind == "resume", _c.actor.is_not(None))
    return query.order_by(_c.sequence.desc()).limit(1).correlate_except(t.event).scalar_subquery()


def find_resumer(connection: Connection, operation: int, time: float) -> str | None:
    user: str | None = connection.scalar(select(resumer(operation, time)))
    return user


def of_workflow(
    connection: Connection, workflow: int, periods: tuple[int, int] | None, before: int | None, limit: int
) -> Rows:
    """Returns the events of the instances in a range of periods or, without a range, what users did to the workflow."""
    wanted = _c.period.between(*periods) if periods else _c.actor.is_not(None) | (_c.kind == "held")
    query = select(t.event).where(_c.definition_id == workflow, wanted)
    return newest_first(connection, query, _c.sequence, before, limit)


class DatasetUpdate(NamedTuple):
    time: float
    bizdate: str


def latest_dataset_update(connection: Connection, workflow: int, dataset: str) -> DatasetUpdate | None:
    """Returns the update of the latest period, which is last in the index. A backfill of older periods is ignored."""
    # Not LIKE, which ignores letter case on SQLite.
    start = to_json({"dataset": dataset}).removesuffix("}")
    query = select(_c.time, _c.detail).where(_c.definition_id == workflow, _c.period.is_not(None), _c.kind == "dataset")
    query = query.where(func.substr(_c.detail, 1, len(start)) == start)
    row = connection.execute(query.order_by(_c.period.desc(), _c.sequence.desc()).limit(1)).first()
    return DatasetUpdate(row.time, from_json(row.detail)["bizdate"]) if row else None


def has_event(connection: Connection, workflow: int, period: int, kind: str) -> bool:
    query = select(_c.sequence).where(_c.definition_id == workflow, _c.period == period, _c.kind == kind)
    return connection.scalar(query.limit(1)) is not None
