"""Lists operations and their instances, and pauses, resumes and kills operations."""

from datetime import UTC, date
from typing import Literal

from pydantic import Field

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, Id, SpaceRequest
from dawnline.actions.common.responses import Localized, Page, PlannedInstance, Time, View, optional_time, planned
from dawnline.actions.queries.instances.history import FailureView, failure_of
from dawnline.actions.queries.instances.why import RootCause, visible_causes
from dawnline.actions.queries.row_views import from_row
from dawnline.core.state.operations import UNLIMITED, OperationKind
from dawnline.core.state.states import InstanceState, ItemState
from dawnline.engine.commands.diagnosis import ReadOperationProgress
from dawnline.engine.commands.operations import SteerOperation
from dawnline.engine.loop.leadership import NotLeadingError
from dawnline.errors import NotFoundError
from dawnline.messages import Message
from dawnline.store.queries import event_log, operation_lists, reads, run_history
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message

_RUNNING_SHOWN = 20
_EVENTS_SHOWN = 50

OperationState = Literal["scheduled", "running", "paused", "success", "failed", "cancelled"]


class OperationQuery(operation_lists.OperationFilter, SpaceRequest):
    workflow: str | None = None
    """Only operations whose plan has an instance of this workflow."""
    after: Id | None = None
    limit: int = Field(default=50, ge=1, le=1000)


class ItemQuery(ApiRequest):
    state: list[ItemState] = []
    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class OperationView(View):
    id: int
    kind: OperationKind
    name: str
    user: str
    state: OperationState
    created: Time
    start_at: Time | None
    ended: Time | None
    counts: dict[ItemState, int]
    """The number of the operation's instances in each state."""


class OperationTerms(View):
    first: date | None = None
    last: date | None = None
    """The last business date in the operation's plan."""
    order: Literal["asc", "desc"] | None = None
    parallel: int | Literal["unlimited"] | None
    ignore_dependencies: bool
    no_retry: bool
    own_version: bool
    """Each instance keeps its own version, and does not move to the online version."""
    params: dict[str, str]
    outputs: dict[str, str]


class OperationSummary(OperationView):
    terms: OperationTerms
    workflows: list[str]
    """Up to five of the workflows that the operation runs, as `space/name`."""
    workflow_count: int


class RunningTask(PlannedInstance):
    task: str


class OperationActivity(View):
    running: list[RunningTask] = []
    causes: list[RootCause] = []
    """What the operation is waiting for, while none of its tasks is running."""
    needs_operator: bool = False
    """None of those causes will go away without an operator."""


class OperationEvent(View):
    time: Time
    user: str | None
    """Empty if the operation continued by itself after its blocker was fixed."""
    kind: Literal["pause", "resume", "kill", "stop"]


class OperationDetail(OperationSummary, OperationActivity):
    events: list[OperationEvent]
    """Who paused, resumed or ended the operation: the latest 50 events, newest first."""
    may_steer: bool
    """Whether the caller may pause, resume and kill the operation."""


class ItemView(PlannedInstance):
    id: int | None
    """The instance's id, if the instance is ad hoc."""
    state: ItemState
    note: Localized
    """Why the instance was not run."""


class ListedItem(ItemView):
    instance: int | None
    """The instance's id, if the instance is stored."""
    instance_state: InstanceState | None
    """The instance's current state."""
    failure: FailureView | None
    """If the item failed, the first task that failed in the instance's latest run."""


def list_operations(app: AppContext, query: OperationQuery) -> Page[OperationSummary]:
    with app.read_context() as context:
        workflow = None if query.workflow is None else context.workflow(query.workflow, query.space).id
        scope, where = context.caller.scope, query.conditions()
        rows = operation_lists.operations(context.connection, query.after, query.limit, workflow, scope, *where)
        items = _summaries(context, rows)
    return Page(items=items, next=rows[-1].id if len(rows) == query.limit else None)


def _summaries(context: ReadContext, rows: reads.Rows) -> list[OperationSummary]:
    workflows, summaries = operation_lists.workflows_of(context.connection, [row.id for row in rows]), []
    for row in rows:
        terms, (count, ids) = from_json(row.terms), workflows[row.id]
        parallel = "unlimited" if terms["parallel"] == UNLIMITED else terms["parallel"]
        summary = OperationSummary(
            **dict(operation_view(row, context.now)),
            terms=OperationTerms.model_validate(terms | {"parallel": parallel}),
            workflows=["/".join(context.catalog.by_id[id_].version.name) for id_ in ids],
            workflow_count=count,
        )
        summaries.append(summary)
    return summaries


def show_operation(app: AppContext, operation_id: int, wait: float = 0, space: str | None = None) -> OperationDetail:
    """First waits up to `wait` seconds for the operation to end."""
    if not app.engine.leads:  # Otherwise both this server and the leader would wait.
        raise NotLeadingError
    with app.engine.operation_ended:
        app.engine.operation_ended.wait_for(lambda: _find(app, operation_id).ended is not None, wait)
    activity = _activity(app, operation_id, space)
    with app.read_context() as context:
        row = reads.operation(context.connection, operation_id)
        assert row is not None
        subjects = [] if context.caller.is_admin else reads.subjects(context.connection, operation_id)
        may_steer = context.may_all("operator", subjects)
        rows = event_log.of_operation(context.connection, operation_id, _EVENTS_SHOWN)
        events = [from_row(OperationEvent, each, UTC, user=each.actor) for each in rows]
        (summary,) = _summaries(context, [row])
    return OperationDetail(**dict(summary), **dict(activity), events=events, may_steer=may_steer)


def list_items(app: AppContext, operation_id: int, query: ItemQuery) -> Page[ListedItem]:
    _find(app, operation_id)
    with app.read_context() as context:
        rows = reads.items(context.connection, operation_id, query.state, query.after, query.limit)
        stored = operation_lists.item_instances(context.connection, operation_id, [row.ordinal for row in rows])
        failed = {row.ordinal for row in rows if row.state == ItemState.FAILED} & stored.keys()
        failures, items = run_history.failures(context.connection, [stored[each][0] for each in failed]), []
        for row in rows:
            id_, run, state = stored.get(row.ordinal, (None, None, None))
            attempt = failures.get((id_, run)) if id_ and run and row.ordinal in failed else None
            failure = failure_of(context, context.catalog.by_id[row.definition_id], None, attempt)
            for item in items_of(context, [row]):
                items.append(ListedItem(**dict(item), instance=id_, instance_state=state, failure=failure))
        return Page(items=items, next=rows[-1].ordinal if len(rows) == query.limit else None)


def steer_operation(app: AppContext, operation_id: int, verb: Literal["pause", "resume", "kill"]) -> OperationDetail:
    _find(app, operation_id, "operator")
    app.engine.execute(SteerOperation(verb, operation_id, app.caller.name))
    return show_operation(app, operation_id)


def _find(app: AppContext, operation_id: int, role: Role = "viewer") -> OperationView:
    """The caller needs `role` for each of the operation's workflows."""
    with app.read_context() as context:
        row = reads.operation(context.connection, operation_id)
        subjects = [] if context.caller.is_admin else reads.subjects(context.connection, operation_id)
    if row is None or not (context.caller.is_admin or (subjects and context.may_all("viewer", subjects))):
        raise NotFoundError(Message("queries.no_operation", id=operation_id))
    for id_ in subjects:
        context.caller.require(role, context.catalog.by_id[id_].version)
    return operation_view(row, context.now)


def operation_view(row: reads.AnyRow, now: float) -> OperationView:
    counts, start_at = from_json(row.counts), from_json(row.terms)["start_at"]
    state: OperationState
    if row.ended is None:
        state = "paused" if row.paused else "scheduled" if (start_at or 0) > now else "running"
    elif set(counts) == {ItemState.SUCCESS}:
        state = "success"
    else:
        state = "cancelled" if row.killed else "failed"
    start_at = optional_time(start_at, UTC)
    return from_row(OperationView, row, UTC, user=row.requested_by, state=state, start_at=start_at, counts=counts)


def items_of(context: ReadContext, rows: reads.Rows) -> list[ItemView]:
    """An item whose period the online schedule no longer has cannot be named, and is left out."""
    items = []
    for row in rows:
        version = context.catalog.by_id[row.definition_id].version
        period, scope = row.period, row.scope
        adhoc = scope and reads.instances_of(context.connection, row.definition_id, period, period, scope)
        if slot := context.of_row(adhoc[0]).slot if adhoc else version.timetable.unbounded.by_key(row.period):
            id_, note = adhoc[0].id if adhoc else None, decode_message(row.note, row.note_code)
            items.append(planned(version, slot, ItemView, id=id_, state=row.state, note=note))
    return items


def _activity(app: AppContext, operation_id: int, space: str | None) -> OperationActivity:
    running, found, waiting, needs_operator = app.engine.ask(ReadOperationProgress(operation_id, space, _RUNNING_SHOWN))
    sees = app.caller.sees  # A sub-workflow may belong to another space.
    return OperationActivity(
        running=[planned(version, slot, RunningTask, task=task) for version, slot, task in running if sees(version)],
        causes=[cause for cause, _ in visible_causes(app, found, *waiting)] if waiting and sees(waiting[0]) else [],
        needs_operator=needs_operator,
    )
