"""Searching the history of runs, and that of attempts."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, DateRangeRequest, Id
from dawnline.actions.common.responses import PlannedInstance, Time, View, optional_time, planned, time_in
from dawnline.core.state.states import Cause, InstanceState, TaskState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import InputError
from dawnline.messages import localize
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.model.fields import Count, Text, quote
from dawnline.store.accounts import user_accounts
from dawnline.store.queries import run_history
from dawnline.store.queries.history_search import Condition, HistorySearch, HistoryTable, Place, SearchResult, find
from dawnline.store.queries.reads import AnyRow
from dawnline.store.queries.run_history import (
    AttemptFilter,
    AttemptSort,
    AttemptState,
    HistoryScope,
    RunCause,
    RunFilter,
    RunSort,
)
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message

_MESSAGE_SHOWN = 500
_UTC = parse_zone("UTC")
_STOPPED = (InstanceState.FAILED, InstanceState.SUSPENDED)

T = TypeVar("T")
Fragment = Annotated[Text, Field(max_length=200)]
ColumnName = Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]


class HistoryQuery(DateRangeRequest):
    workflow: list[str] = Field(default=[], max_length=100)
    """With none, all of the space."""
    search: Fragment | None = None
    """A part of the workflow's name, in any case."""
    owner: Fragment | None = None
    """A part of its owner's."""
    adhoc: bool | None = None
    """Only ad hoc instances, or none of them."""
    since: str | None = None
    until: str | None = None
    """When a run was opened, or an attempt started. Without an offset, they are in UTC."""
    ascending: bool = False
    after: str | None = Field(default=None, max_length=100)
    limit: int = Field(default=100, ge=1, le=500)


class RunQuery(HistoryQuery):
    state: list[InstanceState] = []
    cause: list[RunCause] = []
    user: Fragment | None = None
    """A part of the name of whoever asked for it."""
    version: Count | None = None
    operation: Id | None = None
    latest: bool = False
    """Only each instance's latest run."""
    stale: bool = False
    """Only the latest runs of stale instances."""
    counts: bool = False
    """Also count the tasks."""
    sort: RunSort | None = None
    """Without one, by when they were opened."""


class AttemptQuery(HistoryQuery):
    state: list[AttemptState] = []
    cause: list[Cause] = []
    task: Fragment | None = None
    """A part of its name, or of the one that it first had."""
    worker: Fragment | None = None
    error: Fragment | None = None
    """A part of its message."""
    retried: bool = False
    """Only those that are not their task's first."""
    sort: AttemptSort | None = None
    """Without one, by when they were begun."""


class SearchPage(View, Generic[T]):
    """What one request found in the stretch of history that it had the time to read."""

    items: list[T]
    """With a `sort`, the first `limit` of the stretch: merge those of all stretches by `rank`."""
    next: str | None
    """What to send as `after` to go on, until all has been searched."""
    reached: Time | None
    """How far it has searched, if it stopped for lack of time."""


class HistoryRecord(PlannedInstance):
    instance: int
    instance_state: InstanceState
    """As it is now."""
    adhoc: bool
    owner: str
    number: int
    ended: Time | None
    rank: float | None
    """With a `sort`, the lowest comes first."""


class FailureView(View):
    task: str
    cause: Cause
    message: str


class RunRecord(HistoryRecord):
    latest: bool
    state: InstanceState | None
    stale: bool
    cause: RunCause
    user: str | None
    operation: int | None
    version: int
    params: dict[str, str]
    """The values that were given for it."""
    created: Time
    started: Time | None
    failure: FailureView | None
    """Of the tasks that failed in it for good, the first."""
    counts: dict[TaskState, int] | None
    """Of its tasks, if that was asked for. They are kept only for an instance's latest run."""


class AttemptRecord(HistoryRecord):
    id: int
    task: str
    type: str | None
    run: int
    version: int | None
    state: AttemptState
    cause: Cause | None
    queue: str | None
    """Empty if it ran on the server."""
    worker: str | None
    queued: Time
    started: Time
    exit_code: int | None
    message: str
    """Its first 500 characters."""
    rows_read: int | None
    rows_written: int | None
    rows_dirty: int | None
    params: dict[str, str]


def list_runs(app: AppContext, query: RunQuery) -> SearchPage[RunRecord]:
    where = RunFilter(query.state, query.cause, query.user, query.version, query.operation, query.latest, query.stale)
    with app.read_context() as context:
        subjects = _subjects(context, query)
        found = _find(
            context, query, run_history.RUNS, subjects, where, list(run_history.run_conditions(subjects, where))
        )
        rows = run_history.runs(context.connection, [hit.place for hit in found.hits])
        failures = run_history.failures(context.connection, {row.instance_id for row in rows if row.state in _STOPPED})
        counted = {row.instance_id for row in rows if query.counts and row.number == row.latest}
        counts = run_history.task_counts(context.connection, counted)

        def record(row: AnyRow, rank: float | None) -> RunRecord:
            workflow, slot, _ = context.of_row(row)
            zone, is_latest = workflow.version.timetable.zone, row.number == row.latest
            failed = failures.get((row.instance_id, row.number)) if row.state in _STOPPED else None
            return planned(
                workflow.version,
                slot,
                RunRecord,
                **_common(workflow, row, rank),
                latest=is_latest,
                stale=is_latest and row.stale,
                user=row.user,
                operation=row.operation_id,
                params=from_json(row.params),
                created=time_in(zone, row.created),
                failure=failure_of(context, workflow, row.version, failed),
                counts=counts.get(row.instance_id) if is_latest else None,
            )

        return _answer(found, rows, record)


def list_attempts(app: AppContext, query: AttemptQuery) -> SearchPage[AttemptRecord]:
    with app.read_context() as context:
        subjects, renamed = _subjects(context, query), _renamed(context, query.task) if query.task else []
        where = AttemptFilter(query.state, query.cause, query.task, renamed, query.worker, query.error, query.retried)
        found = _find(
            context, query, run_history.ATTEMPTS, subjects, where, list(run_history.attempt_conditions(subjects, where))
        )

        def record(row: AnyRow, rank: float | None) -> AttemptRecord:
            workflow, slot, _ = context.of_row(row)
            task, kind = _task(context, workflow, row.version, row.task)
            return planned(
                workflow.version,
                slot,
                AttemptRecord,
                **_common(workflow, row, rank),
                id=row.id,
                task=task,
                type=kind,
                run=row.run,
                queue=row.queue or None,
                worker=row.worker.partition(" ")[0] or None,
                queued=time_in(workflow.version.timetable.zone, row.queued),
                exit_code=row.exit_code,
                message=_short_message(row),
                rows_read=row.rows_read,
                rows_written=row.rows_written,
                rows_dirty=row.rows_dirty,
                params={name: text for name, (text, _) in from_json(row.resolved).items()},
            )

        return _answer(found, run_history.attempts(context.connection, [hit.place for hit in found.hits]), record)


def _subjects(context: ReadContext, query: HistoryQuery) -> HistoryScope:
    if context.caller.is_admin and not (query.workflow or query.space or query.search or query.owner):
        return HistoryScope(None, query.first, query.last, query.adhoc)
    chosen = context.workflows(query.workflow, query.space) or _visible(context, query.space)
    if name := (query.search or "").strip().casefold():
        chosen = [each for each in chosen if name in each.version.name.name.casefold()]
    if owner := (query.owner or "").strip().casefold():
        chosen = [each for each in chosen if owner in each.version.spec.owner.casefold()]
    ids = None if len(chosen) == len(context.catalog.by_id) else [each.id for each in chosen]
    return HistoryScope(ids, query.first, query.last, query.adhoc)


def _visible(context: ReadContext, space: str | None) -> list[LiveWorkflow]:
    """As `ReadContext.visible`, without asking the caller about each of thousands."""
    spaces, granted = context.caller.scope or (context.catalog.spaces, ())
    return [
        each
        for id_, each in context.catalog.by_id.items()
        if ((own := each.version.name.space) in spaces or id_ in granted) and space in (None, own)
    ]


def _renamed(context: ReadContext, fragment: str) -> list[tuple[int, str]]:
    return [
        (workflow.id, key)
        for workflow in context.catalog.by_id.values()
        for name, key in workflow.version.links.task_keys.items()
        if fragment.casefold() in name.casefold()
    ]


def _find(
    context: ReadContext,
    query: RunQuery | AttemptQuery,
    ledger: HistoryTable,
    subjects: HistoryScope,
    where: RunFilter | AttemptFilter,
    conditions: list[Condition],
) -> SearchResult:
    since, until = (parse_time(text, _UTC).timestamp() if text else None for text in (query.since, query.until))
    if since is not None and until is not None and since > until:
        raise InputError(f"since {query.since} is after until {query.until}; swap them")
    sort = None if query.sort is None else run_history.sort_value(ledger, query.sort, context.now)
    few = run_history.few_instances(context.connection, subjects, where)
    search = HistorySearch(ledger, conditions, since, until, few, sort, query.ascending)
    return find(context.connection, search, _place(ledger, query.after), query.limit, time.time() - context.now)


def _place(ledger: HistoryTable, key: str | None) -> Place | None:
    if key is None:
        return None
    try:
        place = tuple(column.type.python_type(part) for column, part in zip(ledger.order, key.split("_"), strict=True))
    except ValueError:
        place = (math.nan,)
    if not all(0 <= part < 2**63 for part in place):
        raise InputError(f"after {quote(key)} is not the `next` of a page of this list")
    return place


def _answer(found: SearchResult, rows: Sequence[AnyRow], record: Callable[[AnyRow, float | None], T]) -> SearchPage[T]:
    return SearchPage(
        items=[record(row, hit.rank) for row, hit in zip(rows, found.hits, strict=True)],
        next=None if found.next is None else "_".join(map(repr, found.next)),
        reached=optional_time(found.reached, _UTC),
    )


def _common(workflow: LiveWorkflow, row: AnyRow, rank: float | None) -> dict[str, object]:
    zone = workflow.version.timetable.zone
    return {
        "instance": row.instance_id,
        "instance_state": row.instance_state,
        "adhoc": bool(row.scope),
        "owner": workflow.version.spec.owner,
        "number": row.number,
        "version": row.version,
        "state": row.state,
        "cause": row.cause,
        "started": optional_time(row.started, zone),
        "ended": optional_time(row.ended, zone),
        "rank": rank,
    }


def failure_of(
    context: ReadContext, workflow: LiveWorkflow, version: int | None, attempt: AnyRow | None
) -> FailureView | None:
    if attempt is None:
        return None
    task, _ = _task(context, workflow, version, attempt.task)
    return FailureView(task=task, cause=attempt.cause, message=_short_message(attempt))


def _short_message(attempt: AnyRow) -> str:
    return localize(decode_message(attempt.message, attempt.message_code))[:_MESSAGE_SHOWN]


def _task(context: ReadContext, workflow: LiveWorkflow, number: int | None, key: str) -> tuple[str, str | None]:
    """The name and type that it has now, or else those that it had in that version."""
    version = workflow.version
    if key not in version.task_names and number is not None:
        version = context.history.version(workflow, number)
    name = version.task_names.get(key)
    return (key, None) if name is None else (name, version.spec.tasks[name].type)


class LayoutQuery(ApiRequest):
    of: Literal["runs", "attempts"]


class LayoutRequest(LayoutQuery):
    columns: Annotated[list[ColumnName], Field(min_length=1, max_length=100)] | None
    """From left to right. Empty to go back to the default."""


class ColumnLayout(View):
    columns: list[str] | None
    """Empty for the default."""


def show_layout(app: AppContext, query: LayoutQuery) -> ColumnLayout:
    with app.database.begin() as connection:
        return ColumnLayout(columns=user_accounts.column_layout(connection, app.caller.name, query.of))


def save_layout(app: AppContext, request: LayoutRequest) -> ColumnLayout:
    columns = None if request.columns is None else list(dict.fromkeys(request.columns))
    app.write(lambda connection: user_accounts.save_column_layout(connection, app.caller.name, request.of, columns))
    return ColumnLayout(columns=columns)
