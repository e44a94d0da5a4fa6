"""Reads that bypass the engine. Lists are paged by key."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, TextClause, result_tuple, select, text, tuple_

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import ACTIVE, ItemState
from dawnline.model.definitions.space import Space
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once

AnyRow = Row[*tuple[Any, ...]]
Rows = Sequence[AnyRow]

_c = t.instance.c
_RUN = t.run.c["version", "operation_id", "origin", "started", "ended"]
_WITH_RUN = t.instance.join(t.run, t.CURRENT_RUN).join(t.definition)
_INSTANCES = select(t.instance, *t.definition.c["space", "name"], *_RUN).select_from(_WITH_RUN)


class VisibleWorkflows(NamedTuple):
    """The workflows that a list may show: whole spaces, and single workflows by id."""

    spaces: frozenset[str]
    workflows: frozenset[int]

    def ids(self) -> Select[int]:
        c = t.definition.c
        return select(c.id).where(c.space.in_(self.spaces) | c.id.in_(self.workflows)).correlate(None)


@dataclass(frozen=True)
class InstanceFilter:
    space: str | None = None
    workflow: int | None = None
    first: date | None = None
    last: date | None = None
    states: Collection[str] = ()
    stale: bool = False
    adhoc: bool = False
    scope: VisibleWorkflows | None = None


def named_rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[AnyRow]:
    """Like `read_at_once`, but the rows have their columns as attributes."""
    return list(map(result_tuple(query.selected_columns.keys()), read_at_once(connection, query)))


def newest_first(
    connection: Connection, query: Select[*tuple[Any, ...]], key: ColumnElement[int], before: int | None, limit: int
) -> Rows:
    """Reads one page, by a key that grows with time. `before` is the last key of the previous page."""
    query = query if before is None else query.where(key < before)
    return connection.execute(query.order_by(key.desc()).limit(limit)).all()


def spaces(connection: Connection) -> dict[str, Space]:
    rows = connection.execute(select(t.space).order_by(t.space.c.name))
    return {row.name: Space.model_validate_json(row.settings) for row in rows}


def identity(connection: Connection) -> str:
    return str(connection.scalar(select(t.engine_state.c.identity)))


def versions(connection: Connection, workflow: int) -> Rows:
    columns = t.version.c["number", "digest", "published_at", "published_by", "online_at", "online_by"]
    query = select(*columns).where(t.version.c.definition_id == workflow, t.version.c.number > 0)
    return connection.execute(query.order_by("number")).all()


def pending_catchups(connection: Connection) -> set[int]:
    return set(connection.scalars(select(t.definition.c.id).where(t.definition.c.owes_catchup)))


def instances(
    connection: Connection, where: InstanceFilter, after: int | None, limit: int, *, newest: bool = False
) -> Rows:
    """Returns one page in the order of slots. `after` is the id of the last instance of the previous page."""
    page = select(_c.id).where(*_conditions(where))
    order = (_c.slot, _c.id) if where.workflow is None or where.adhoc else (_c.period,)
    if after is not None:
        last_seen = connection.execute(select(*order).where(_c.id == after)).first()
        if last_seen is None:
            return []
        position, start = tuple_(*order), tuple_(*last_seen)
        page = page.where(position < start if newest else position > start)
    direction = [each.desc() if newest else each for each in order]
    # The page is chosen before the join, so that a planner with old statistics cannot join the whole history.
    query = _INSTANCES.where(_c.id.in_(page.order_by(*direction).limit(limit).correlate(None))).order_by(*direction)
    return named_rows(connection, query)


def _conditions(where: InstanceFilter) -> Iterator[ColumnElement[bool] | TextClause]:
    yield ~t.SCHEDULED if where.adhoc else t.SCHEDULED
    if where.workflow is not None:
        yield _c.definition_id == where.workflow
    if where.space is not None:
        # `+ 0` keeps the planner on the index that gives the order, however many instances there are.
        yield (_c.definition_id + 0).in_(select(t.definition.c.id).where(t.definition.c.space == where.space))
    if where.scope is not None and where.workflow is None:
        yield (_c.definition_id + 0).in_(where.scope.ids())
    if where.first is not None:
        yield _c.bizdate >= where.first.isoformat()
    if where.last is not None:
        yield _c.bizdate <= where.last.isoformat()
    if where.states:
        yield _c.state.in_(where.states)
    if where.stale:
        yield _c.stale
    # These filter nothing more. The planner uses a partial index only if the query repeats its condition.
    if where.states and ACTIVE.issuperset(where.states):
        yield text(t.NOT_OVER)
    elif where.stale or (where.states and set(t.FAILED_STATES).issuperset(where.states)):
        yield text(f"({t.FAILED_OR_STALE})")


def instances_of(connection: Connection, workflow: int, first: int, last: int, scope: str = "") -> Rows:
    query = _INSTANCES.where(_c.definition_id == workflow, _c.period.between(first, last), _c.scope == scope)
    return connection.execute(query.order_by(_c.period)).all()


def latest_instances(connection: Connection, workflows: Collection[int]) -> Rows:
    """Returns the latest scheduled instance of each workflow."""
    own = t.definition.alias("own")
    latest = select(_c.id).where(_c.definition_id == own.c.id, t.SCHEDULED).order_by(_c.period.desc()).limit(1)
    ids = select(latest.correlate(own).scalar_subquery()).select_from(own).where(own.c.id.in_(workflows))
    return named_rows(connection, _INSTANCES.where(_c.id.in_(ids)))


def instance(connection: Connection, instance_id: int) -> AnyRow | None:
    return connection.execute(_INSTANCES.where(t.instance.c.id == instance_id)).first()


def instance_keys(connection: Connection, workflow: int) -> list[InstanceKey]:
    """Includes ad hoc instances."""
    query = select(*t.instance.c["definition_id", "period", "scope"]).where(t.instance.c.definition_id == workflow)
    return list(starmap(InstanceKey, connection.execute(query)))


def attempt_ids(connection: Connection, key: InstanceKey) -> Sequence[int]:
    query = select(t.attempt.c.id).join_from(t.instance, t.attempt)
    return connection.scalars(query.where(tuple_(_c.definition_id, _c.period, _c.scope) == tuple_(*key))).all()


def runs(connection: Connection, instance_id: int) -> Rows:
    return connection.execute(select(t.run).where(t.run.c.instance_id == instance_id).order_by("number")).all()


def failed_or_stale(connection: Connection) -> list[InstanceKey]:
    """Returns the instances that are stale, failed, not triggered or suspended."""
    query = select(*t.instance.c["definition_id", "period"]).where(text(f"({t.FAILED_OR_STALE})"), t.SCHEDULED)
    return list(starmap(InstanceKey, connection.execute(query)))


def tasks(connection: Connection, instance: int) -> Rows:
    return connection.execute(select(t.task_state).where(t.task_state.c.instance_id == instance)).all()


def attempts(connection: Connection, instance: int) -> Rows:
    return connection.execute(select(t.attempt).where(t.attempt.c.instance_id == instance).order_by("id")).all()


def attempt(connection: Connection, attempt_id: int) -> AnyRow | None:
    return connection.execute(select(t.attempt).where(t.attempt.c.id == attempt_id)).first()


def inputs(connection: Connection, instance: int) -> Rows:
    query = select(t.input_, t.definition.c.name).join_from(t.input_, t.definition)
    return connection.execute(query.where(t.input_.c.instance_id == instance)).all()


def operation(connection: Connection, operation_id: int) -> AnyRow | None:
    return connection.execute(select(t.operation).where(t.operation.c.id == operation_id)).first()


def operation_for_request(connection: Connection, request_id: str) -> int | None:
    found: int | None = connection.scalar(select(t.operation.c.id).where(t.operation.c.request_id == request_id))
    return found


def subjects(connection: Connection, operation_id: int) -> list[int]:
    """The workflows that an operation runs."""
    c = t.operation_subject.c
    return list(connection.scalars(select(c.definition_id).where(c.operation_id == operation_id)))


def pending_operations(connection: Connection, workflows: Collection[int], among: Collection[int]) -> list[int]:
    """Returns the operations in `among` that have a pending instance of one of the workflows."""
    c = t.plan_item.c
    query = select(c.operation_id).where(c.operation_id.in_(among), c.definition_id.in_(workflows), c.runs)
    return list(connection.scalars(query.where(c.state == ItemState.PENDING).distinct().order_by(c.operation_id)))


def items(
    connection: Connection, operation_id: int, states: Collection[str], after: int | None, limit: int | None
) -> Rows:
    c = t.plan_item.c
    query = select(t.plan_item, *t.definition.c["space", "name"]).join_from(t.plan_item, t.definition)
    query = query.where(c.operation_id == operation_id, c.runs, c.ordinal > (-1 if after is None else after))
    if states:
        query = query.where(c.state.in_(states))
    return connection.execute(query.order_by(c.ordinal).limit(limit)).all()


def periods_until(connection: Connection, workflow: int, until: int | None, day: date | None, limit: int) -> list[int]:
    """Returns the periods that have an instance, latest first, up to a period or a business date."""
    query = select(_c.period).where(_c.definition_id == workflow, t.SCHEDULED)
    query = query if until is None else query.where(_c.period <= until)
    query = query if day is None else query.where(_c.bizdate <= day.isoformat())
    return list(connection.scalars(query.order_by(_c.period.desc()).limit(limit)))


def periods_after(connection: Connection, workflow: int, period: int | None, limit: int) -> list[int]:
    query = select(_c.period).where(_c.definition_id == workflow, t.SCHEDULED)
    query = query if period is None else query.where(_c.period > period)
    return list(connection.scalars(query.order_by(_c.period).limit(limit)))


def task_states(connection: Connection, instances: Collection[int]) -> Sequence[Sequence[Any]]:
    """Returns rows of instance id, task key, state and stale flag."""
    c = t.task_state.c
    return read_at_once(connection, select(c.instance_id, c.task, c.state, c.stale).where(c.instance_id.in_(instances)))
