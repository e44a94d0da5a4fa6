"""The histories of runs and of attempts: the conditions and orders of a search, and the rows that it has found."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Select,
    and_,
    case,
    cast,
    func,
    literal,
    or_,
    result_tuple,
    select,
    text,
    tuple_,
)

from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import ACTIVE, Cause
from dawnline.store.queries.event_log import resumer
from dawnline.store.queries.history_search import Condition, HistoryTable, Place
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once

RunCause = Literal["timer", OperationKind, "trigger", "datasets", "call"]
AttemptState = Literal["running", "success", "failed", "cancelled", "waiting"]
RunSort = Literal["slot", "bizdate", "started", "ended", "duration"]
AttemptSort = Literal[RunSort, "queue_time", "number", "rows_read", "rows_written", "rows_dirty"]

_FEW_WORKFLOWS = 500
_FEW_INSTANCES = 2000

_i, _r, _a, _o = t.instance.c, t.run.c, t.attempt.c, t.operation.c

RUNS = HistoryTable(t.run, (_r.created, _r.instance_id, _r.number), _r.created)
ATTEMPTS = HistoryTable(t.attempt, (_a.id,), _a.started)

_IS_LATEST = _r.number == _i.run
_RUN_STATE = case((_IS_LATEST, _i.state), else_=_r.state)
_REQUESTED = case((_o.request_id.startswith("trigger "), "trigger"), else_=_o.kind)
_ATTEMPT_STATE = case(
    (_a.ended.is_(None), "running"),
    (_a.cause.is_(None), "success"),
    (_a.stopping == Cause.KILLED.value, "cancelled"),
    (_a.cause == Cause.NOT_YET.value, "waiting"),
    else_="failed",
)


def _of_operation(value: ColumnElement[Any]) -> ColumnElement[Any]:
    return select(value).where(_o.id == _r.operation_id).correlate(t.run).scalar_subquery()


_USER = func.coalesce(resumer(_r.operation_id, _r.created), _of_operation(_o.requested_by))
_RUN_CAUSE = case((_r.operation_id.is_(None), func.coalesce(_r.origin, "timer")), else_=_of_operation(_REQUESTED))


@dataclass(frozen=True)
class HistoryScope:
    """The instances whose history is wanted."""

    workflows: Collection[int] | None = None
    first: date | None = None
    last: date | None = None
    adhoc: bool | None = None


@dataclass(frozen=True)
class RunFilter:
    states: Collection[str] = ()
    causes: Collection[str] = ()
    user: str | None = None
    version: int | None = None
    operation: int | None = None
    latest: bool = False
    stale: bool = False


@dataclass(frozen=True)
class AttemptFilter:
    states: Collection[str] = ()
    causes: Collection[str] = ()
    task: str | None = None
    renamed: Collection[tuple[int, str]] = ()
    """The workflows and keys of the tasks that match `task` only by the name that they have now."""
    worker: str | None = None
    error: str | None = None
    retried: bool = False


def run_conditions(subjects: HistoryScope, where: RunFilter) -> Iterator[Condition]:
    if where.version is not None:
        yield _r.version == where.version
    if where.operation is not None:
        yield _r.operation_id == where.operation
    if where.user:
        yield and_(_r.operation_id.is_not(None), _USER.icontains(where.user, autoescape=True))
    if where.causes:
        yield _RUN_CAUSE.in_(where.causes)
    of_instance = list(_subject_conditions(subjects))
    of_instance += [_RUN_STATE.in_(where.states)] if where.states else []
    of_instance += [_IS_LATEST] if where.latest or where.stale else []
    of_instance += [_i.stale] if where.stale else []
    if of_instance:
        yield _of_instance(RUNS, and_(*of_instance))


def attempt_conditions(subjects: HistoryScope, where: AttemptFilter) -> Iterator[Condition]:
    if where.states:
        yield _ATTEMPT_STATE.in_(where.states)
    if where.causes:
        yield _a.cause.in_(where.causes)
    if where.retried:
        yield _a.number > 1
    if where.worker:
        yield and_(_a.worker != "", _a.worker.icontains(where.worker, autoescape=True))
    if where.error:
        yield and_(_a.message != "", _a.message.icontains(where.error, autoescape=True))
    if where.task:
        ways: list[Condition] = [_a.task.icontains(where.task, autoescape=True)]
        for key in {key for _, key in where.renamed}:
            owners = _is_among([workflow for workflow, each in where.renamed if each == key])
            ways.append(and_(_a.task == key, _of_instance(ATTEMPTS, owners)))
        yield or_(*ways)
    if of_instance := list(_subject_conditions(subjects)):
        yield _of_instance(ATTEMPTS, and_(*of_instance))


def _subject_conditions(subjects: HistoryScope) -> Iterator[Condition]:
    if subjects.workflows is not None:
        yield _is_among(subjects.workflows)
    if subjects.first is not None:
        yield _i.bizdate >= subjects.first.isoformat()
    if subjects.last is not None:
        yield _i.bizdate <= subjects.last.isoformat()
    if subjects.adhoc is not None:
        yield ~t.SCHEDULED if subjects.adhoc else t.SCHEDULED


def _is_among(workflows: Collection[int]) -> Condition:
    """A byte for each id. A list of thousands would be sent, and indexed, anew for every stretch."""
    mask = bytearray(max(workflows, default=0))
    for id_ in workflows:
        mask[id_ - 1] = 1
    byte = func.substr(literal(bytes(mask), LargeBinary), cast(_i.definition_id, Integer), 1)
    return byte == literal(b"\1", LargeBinary)


def _of_instance(ledger: HistoryTable, value: ColumnElement[Any]) -> ColumnElement[Any]:
    """A look-up for each row. A join would let the planner begin with all the instances there are."""
    query = select(value).select_from(t.instance).where(_i.id == ledger.table.c.instance_id)
    return query.correlate(ledger.table).scalar_subquery()


def sort_value(ledger: HistoryTable, sort: AttemptSort, now: float) -> ColumnElement[Any]:
    c = ledger.table.c
    match sort:
        case "slot":
            return _of_instance(ledger, _i.slot)
        case "bizdate":
            return _of_instance(ledger, cast(func.replace(_i.bizdate, "-", ""), Integer))
        case "duration":
            return func.coalesce(c.ended, now) - c.started
        case "queue_time":
            return c.started - c.queued
    return c[sort]


def few_instances(connection: Connection, subjects: HistoryScope, where: RunFilter | AttemptFilter) -> list[int] | None:
    """Some that hold all that can match, if an index finds them and they are few."""
    ways: list[Select[Any]] = []
    states = set(where.states)
    if subjects.workflows is not None and len(subjects.workflows) <= _FEW_WORKFLOWS:
        ways.append(select(_i.id).where(_i.definition_id.in_(subjects.workflows)))
    if isinstance(where, AttemptFilter):
        if states == {"running"}:
            ways.append(select(_a.instance_id).where(_a.ended.is_(None)))
    elif states and states <= ACTIVE:
        ways.append(select(_i.id).where(text(t.NOT_OVER)))
    elif where.stale or (where.latest and states and states <= set(t.UNSOUND_STATES)):
        ways.append(select(_i.id).where(text(f"({t.UNSOUND})")))
    for query in ways:
        if len(rows := read_at_once(connection, query.limit(_FEW_INSTANCES + 1))) <= _FEW_INSTANCES:
            return [id_ for (id_,) in rows]
    return None


_INSTANCE = _i["definition_id", "period", "scope", "slot", "data_start", "data_end", "bizdate"]


def runs(connection: Connection, places: Sequence[Place]) -> list[AnyRow]:
    """In the order of the places."""
    query = select(
        *_INSTANCE,
        *_r["instance_id", "number", "version", "operation_id", "params", "created", "started", "ended"],
        *(_i.stale, _i.run.label("latest"), _i.state.label("instance_state"), _RUN_STATE.label("state")),
        *(_RUN_CAUSE.label("cause"), _USER.label("user")),
    ).join_from(t.run, t.instance)
    ids, keys = {place[1] for place in places}, [place[1:] for place in places]
    query = query.where(_r.instance_id.in_(ids), _i.id.in_(ids), tuple_(_r.instance_id + 0, _r.number).in_(keys))
    rows = {(row.instance_id, row.number): row for row in _rows(connection, query)}
    return [rows[key] for key in keys]


def attempts(connection: Connection, places: Sequence[Place]) -> list[AnyRow]:
    """In the order of the places."""
    own = _a["id", "instance_id", "task", "run", "number", "queued", "queue", "worker", "resolved", "started", "ended"]
    result = _a["cause", "exit_code", "message", "message_code", "rows_read", "rows_written", "rows_dirty"]
    # An earlier run may have been purged before its attempts.
    version = select(_r.version).where(_r.instance_id == _a.instance_id, _r.number == _a.run).scalar_subquery()
    query = select(*_INSTANCE, *own, *result, _ATTEMPT_STATE.label("state"), version.label("version"))
    query = query.add_columns(_i.state.label("instance_state")).join_from(t.attempt, t.instance)
    rows = {row.id: row for row in _rows(connection, query.where(_a.id.in_([id_ for (id_,) in places])))}
    return [rows[id_] for (id_,) in places]


def task_counts(connection: Connection, instances: Collection[int]) -> Mapping[int, dict[str, int]]:
    """By instance, and then by state."""
    c = t.task_state.c
    query = select(c.instance_id, c.state, func.count().label("tasks")).where(c.instance_id.in_(instances))
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for id_, state, count in read_at_once(connection, query.group_by(c.instance_id, c.state)):
        counts[id_][state] = count
    return counts


def failures(connection: Connection, instances: Collection[int]) -> dict[tuple[int, int], AnyRow]:
    """By instance and run: of the attempts that failed and were not tried again in that run, the first."""
    later = t.attempt.alias()
    again = select(later.c.id).where(
        later.c.instance_id == _a.instance_id, later.c.task == _a.task, later.c.run == _a.run, later.c.id > _a.id
    )
    query = select(*_a["instance_id", "run", "task", "cause", "message", "message_code"]).where(
        _a.instance_id.in_(instances)
    )
    query = query.where(_ATTEMPT_STATE == "failed", ~again.exists()).order_by((_a.id + 0).desc())
    return {(row.instance_id, row.run): row for row in _rows(connection, query)}


def _rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[AnyRow]:
    return list(map(result_tuple(query.selected_columns.keys()), read_at_once(connection, query)))
