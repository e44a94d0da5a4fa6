"""Reads who paused, resumed or killed operations."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, ScalarSelect, select, text

from dawnline.store.queries.reads import Rows
from dawnline.store.schema import tables as t

_event = t.event.c


def of_operation(connection: Connection, operation: int, limit: int) -> Rows:
    """The newest first."""
    query = select(t.event).where(text(t.STEERING), _event.operation_id == operation)
    return connection.execute(query.order_by(_event.sequence.desc()).limit(limit)).all()


def of_workflow(connection: Connection, workflow: int, before: int | None, limit: int) -> Rows:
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
