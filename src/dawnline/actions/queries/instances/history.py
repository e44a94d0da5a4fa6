"""Searches the history of runs and attempts, and stores the columns that each user has chosen for them."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, DateRangeRequest
from dawnline.actions.common.responses import PlannedInstance, Time, View, optional_time
from dawnline.actions.queries.row_views import AttemptFields, RunFields, attempt_values, from_instance_row
from dawnline.core.state.states import Cause, InstanceState, TaskState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import InputError
from dawnline.messages import Message, localize
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.model.fields import quote
from dawnline.store.accounts import user_accounts
from dawnline.store.queries import history_search, run_history
from dawnline.store.queries.history_search import Condition, Fragment, HistorySearch, HistoryTable, SearchResult
from dawnline.store.queries.reads import AnyRow
from dawnline.store.queries.run_history import AttemptFilter, RunFilter
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message

_MESSAGE_SHOWN = 500
_UTC = parse_zone("UTC")
_STOPPED = (InstanceState.FAILED, InstanceState.SUSPENDED)

_ColumnName = Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]
T = TypeVar("T", bound=View)


class HistoryQuery(DateRangeRequest):
    workflow: list[str] = Field(default=[], max_length=100)
    """If empty, all workflows of the space."""
    search: Fragment | None = None
    """A part of the workflow's name, in any letter case."""
    owner: Fragment | None = None
    """A part of the owner's name."""
    adhoc: bool | None = None
    """True for ad hoc instances only, false to leave them out."""
    since: str | None = None
    until: str | None = None
    """The end of the range for a run's creation or an attempt's start. A time without an offset is in UTC."""
    ascending: bool = False
    after: str | None = Field(default=None, max_length=100)
    limit: int = Field(default=100, ge=1, le=500)


class RunQuery(RunFilter, HistoryQuery):
    counts: bool = False
    """Also count the tasks."""
    sort: run_history.RunSort | None = None
    """By default, runs are sorted by the time of their creation."""


class AttemptQuery(AttemptFilter, HistoryQuery):
    sort: run_history.AttemptSort | None = None
    """By default, attempts are sorted by their start."""


class SearchPage(View, Generic[T]):
    """The results of one request. It covers only the part of the history that the request had time to read."""

    items: list[T]
    """With a `sort`, the first `limit` items of this part. Merge the items of all parts by `rank`."""
    next: str | None
    """Send this as `after` to continue. Empty when the whole history has been searched."""
    reached: Time | None
    """How far the search got, if it ran out of time."""


class HistoryRecord(PlannedInstance):
    instance: int
    instance_state: InstanceState
    """The instance's current state."""
    adhoc: bool
    owner: str
    rank: float | None
    """With a `sort`, the lowest rank comes first."""


class FailureView(View):
    task: str
    cause: Cause
    message: str


class RunRecord(RunFields, HistoryRecord):
    latest: bool
    stale: bool
    cause: run_history.RunCause
    created: Time
    failure: FailureView | None
    """The first task that failed in this run and was not tried again."""
    counts: dict[TaskState, int] | None
    """The tasks by state, if requested. They are stored only for an instance's latest run."""


class AttemptRecord(AttemptFields, HistoryRecord):
    task: str
    type: str | None
    version: int | None
    state: run_history.AttemptState
    message: str
    """The first 500 characters of the attempt's message."""


def list_runs(app: AppContext, query: RunQuery) -> SearchPage[RunRecord]:
    with app.read_context() as context:
        found = _search(context, query, run_history.RUNS, query.conditions)
        rows = run_history.runs(context.connection, [hit.place for hit in found.hits])
        failures = run_history.failures(context.connection, {row.instance_id for row in rows if row.state in _STOPPED})
        counted = {row.instance_id for row in rows if query.counts and row.number == row.latest}
        counts = run_history.task_counts(context.connection, counted)

        def values(workflow: LiveWorkflow, row: AnyRow) -> dict[str, object]:
            is_latest = row.number == row.latest
            failed = failures.get((row.instance_id, row.number)) if row.state in _STOPPED else None
            return {
                "latest": is_latest,
                "stale": is_latest and row.stale,
                "operation": row.operation_id,
                "params": from_json(row.params),
                "failure": failure_of(context, workflow, row.version, failed),
                "counts": counts.get(row.instance_id) if is_latest else None,
            }

        return _page(context, found, RunRecord, rows, values)


def list_attempts(app: AppContext, query: AttemptQuery) -> SearchPage[AttemptRecord]:
    with app.read_context() as context:
        renamed = _renamed(context, query.task) if query.task else []
        found = _search(context, query, run_history.ATTEMPTS, partial(query.conditions, renamed=renamed))
        rows = run_history.attempts(context.connection, [hit.place for hit in found.hits])

        def values(workflow: LiveWorkflow, row: AnyRow) -> dict[str, object]:
            task, kind = _task(context, workflow, row.version, row.task)
            return {"task": task, "type": kind, "message": _short_message(row), **attempt_values(row)}

        return _page(context, found, AttemptRecord, rows, values)


def _search(
    context: ReadContext,
    query: RunQuery | AttemptQuery,
    source: HistoryTable,
    conditions: Callable[[list[Condition]], Iterable[Condition]],
) -> SearchResult:
    workflows = _workflow_ids(context, query)
    since, until = (parse_time(text, _UTC).timestamp() if text else None for text in (query.since, query.until))
    if since is not None and until is not None and since > until:
        raise InputError(Message("queries.since_after_until", since=query.since, until=query.until))
    of_instance = list(run_history.instance_conditions(workflows, query.first, query.last, query.adhoc))
    sort = None if query.sort is None else run_history.sort_value(source, query.sort, context.now)
    few = run_history.few_instances(context.connection, workflows, query)
    search = HistorySearch(source, list(conditions(of_instance)), since, until, few, sort, query.ascending)
    after = _place(source, query.after)
    return history_search.find(context.connection, search, after, query.limit, time.time() - context.now)


def _page(
    context: ReadContext,
    found: SearchResult,
    view: type[T],
    rows: Sequence[AnyRow],
    values: Callable[[LiveWorkflow, AnyRow], dict[str, object]],
) -> SearchPage[T]:
    items = []
    for row, hit in zip(rows, found.hits, strict=True):
        workflow = context.catalog.by_id[row.definition_id]
        shared = {"instance": row.instance_id, "owner": workflow.version.spec.owner, "rank": hit.rank}
        items.append(from_instance_row(view, row, context, **shared, **values(workflow, row)))
    after = None if found.next is None else "_".join(map(repr, found.next))
    return SearchPage(items=items, next=after, reached=optional_time(found.reached, _UTC))


def _workflow_ids(context: ReadContext, query: HistoryQuery) -> list[int] | None:
    """Returns None for all workflows."""
    if context.caller.is_admin and not (query.workflow or query.space or query.search or query.owner):
        return None
    chosen = context.workflows(query.workflow, query.space) or _visible(context, query.space)
    if name := (query.search or "").strip().casefold():
        chosen = [each for each in chosen if name in each.version.name.name.casefold()]
    if owner := (query.owner or "").strip().casefold():
        chosen = [each for each in chosen if owner in each.version.spec.owner.casefold()]
    return None if len(chosen) == len(context.catalog.by_id) else [each.id for each in chosen]


def _visible(context: ReadContext, space: str | None) -> list[LiveWorkflow]:
    """Like `ReadContext.visible`, but without a check of the caller's rights for each of thousands of workflows."""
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


def _place(source: HistoryTable, key: str | None) -> history_search.Place | None:
    if key is None:
        return None
    try:
        place = tuple(column.type.python_type(part) for column, part in zip(source.order, key.split("_"), strict=True))
    except ValueError:
        place = (math.nan,)
    if not all(0 <= part < 2**63 for part in place):
        raise InputError(Message("queries.bad_page_key", key=quote(key)))
    return place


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
    """Returns a task's current name and type or, if the task was removed, those in version `number`."""
    version = workflow.version
    if key not in version.task_names and number is not None:
        version = context.history.version(workflow, number)
    name = version.task_names.get(key)
    return (key, None) if name is None else (name, version.spec.tasks[name].type)


class LayoutQuery(ApiRequest):
    of: Literal["runs", "attempts"]


class LayoutRequest(LayoutQuery):
    columns: Annotated[list[_ColumnName], Field(min_length=1, max_length=100)] | None
    """The columns from left to right, or empty for the default. The change affects no other user and is not audited."""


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
