"""Looking at instances."""

from datetime import tzinfo

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import DateRangeRequest, Id, InstanceRequest
from dawnline.actions.common.responses import (
    Localized,
    Page,
    PlannedInstance,
    Time,
    View,
    optional_time,
    planned,
    time_in,
)
from dawnline.actions.queries.instances.why import RootCause, causes_for
from dawnline.core.state.instances import Deferral, InstanceKey
from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import Cause, Halt, InstanceState, Origin, TaskState
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError, NotFoundError
from dawnline.store.queries import reads
from dawnline.store.queries.operation_events import find_resumer
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message


class InstanceQuery(DateRangeRequest):
    workflow: str | None = None
    state: list[InstanceState] = []
    stale: bool = False
    """Only those that are stale."""
    adhoc: bool = False
    """The ad hoc ones, in place of those of the schedule."""
    newest_first: bool = False
    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class InstanceView(PlannedInstance):
    id: int | None = None
    """Empty for one that is only computed, as its slot is still to come."""
    adhoc: bool = False
    state: InstanceState
    halt: Halt | None = None
    """Why it was stopped short, if it was."""
    stale: bool = False
    version: int
    run: int = 0
    operation: int | None = None
    """What opened its latest run; empty for the timer."""
    origin: Origin | None = None
    """Or else, what opened it."""
    started: Time | None = None
    ended: Time | None = None


class RunView(View):
    number: int
    version: int
    operation: int | None
    kind: OperationKind | None
    user: str | None
    """These two are its operation's."""
    origin: Origin | None
    params: dict[str, str]
    """The values that were given for it."""
    started: Time | None
    ended: Time | None
    state: InstanceState | None


class AttemptView(View):
    id: int
    number: int
    run: int
    version: int
    queue: str | None
    """Empty if it ran on the server."""
    worker: str | None
    queued: Time
    """Since when only a limit, or the lack of a worker, had held it back."""
    started: Time
    ended: Time | None
    stopping: Cause | None
    """Why it was asked to stop, if it was."""
    cause: Cause | None
    exit_code: int | None
    message: Localized
    rows_read: int | None
    rows_written: int | None
    rows_dirty: int | None
    params: dict[str, str]


class InputView(PlannedInstance):
    task: str | None


class SubWorkflowInstance(View):
    """The instance of a sub-workflow."""

    space: str
    workflow: str
    id: int
    state: InstanceState


class TaskView(View):
    state: TaskState = TaskState.WAITING
    cause: Cause | None = None
    stale: bool = False
    attempts: int = 0
    queued: Time | None = None
    """Since when, while it is."""
    retry_at: Time | None = None
    waiting_for: str | None = None
    """What its last look found, while it waits."""
    called: SubWorkflowInstance | None = None
    outputs: dict[str, str] = {}
    inputs: list[InputView] = []
    """What it read of other instances."""
    history: list[AttemptView] = []


class InstanceDetail(InstanceView):
    causes: list[RootCause] = []
    """What it is waiting for, if it has not ended."""
    runs: list[RunView] = []
    tasks: dict[str, TaskView]


def list_instances(app: AppContext, query: InstanceQuery) -> Page[InstanceView]:
    with app.read_context() as context:
        workflow = None if query.workflow is None else context.workflow(query.workflow, query.space).id
        space = query.space if workflow is None else None
        where = reads.InstanceFilter(
            space, workflow, query.first, query.last, query.state, query.stale, query.adhoc, context.caller.scope
        )
        rows = reads.instances(context.connection, where, query.after, query.limit, newest=query.newest_first)
        items = [instance_view(context, row) for row in rows]
    return Page(items=items, next=rows[-1].id if len(rows) == query.limit else None)


def show_instance(app: AppContext, request: InstanceRequest) -> InstanceDetail:
    with app.read_context() as context:
        named, row = find_instance(context, request)
        if row is not None:
            detail = instance_detail(context, row)
        elif is_to_come(context, named):
            detail = coming_detail(named)
        else:
            name = named.workflow.version.name.name
            raise NotFoundError(f"{name} has not run for {request.when}; `dawnline why` says why")
    if row is None or not row.over:
        detail.causes = causes_for(app, [named], request.space)
    return detail


def find_instance(context: ReadContext, request: InstanceRequest) -> tuple[NamedInstance, AnyRow | None]:
    """With its row, if it is stored."""
    named = context.named_by(request)
    workflow = named[0].workflow
    rows = reads.instances_of(context.connection, workflow.id, named[0].slot.key, named[-1].slot.key, named[0].scope)
    if len(rows) > 1 or (not rows and len(named) > 1 and is_to_come(context, named[-1])):
        raise InputError(
            f"{workflow.version.name.name} has {len(rows) or len(named)} instances on {request.date}; "
            f"name one with --slot, such as {(context.of_row(rows[0]) if rows else named[0]).slot.at.isoformat()}"
        )
    return (context.of_row(rows[0]), rows[0]) if rows else (named[0], None)


def worker_name(attempt: AnyRow) -> str | None:
    name: str = attempt.worker.partition(" ")[0]
    return name or None


def is_to_come(context: ReadContext, named: NamedInstance) -> bool:
    """Whether the timer will make it."""
    workflow = named.workflow
    will_fire = workflow.online and workflow.fires and named.slot.at.timestamp() > context.now
    return will_fire and not context.history.was_deleted(named.key)


def coming_view(named: NamedInstance) -> InstanceView:
    version = named.workflow.version
    state = InstanceState.FROZEN if named.workflow.frozen else InstanceState.WAITING
    return planned(version, named.slot, InstanceView, state=state, version=version.number)


def coming_detail(named: NamedInstance) -> InstanceDetail:
    tasks = {task: TaskView() for task in named.workflow.version.spec.tasks}
    return InstanceDetail(**dict(coming_view(named)), tasks=tasks)


def instance_view(context: ReadContext, row: AnyRow) -> InstanceView:
    workflow, slot, scope = context.of_row(row)
    zone = workflow.version.timetable.zone
    return planned(
        workflow.version,
        slot,
        InstanceView,
        id=row.id,
        adhoc=bool(scope),
        state=row.state,
        halt=row.halt,
        stale=row.stale,
        version=row.version,
        run=row.run,
        operation=row.operation_id,
        origin=row.origin,
        started=optional_time(row.started, zone),
        ended=optional_time(row.ended, zone),
    )


def shown_names(own: Version, online: Version) -> dict[str, str]:
    """By key. A task goes by the name that it has now, unless the instance has another task of that name."""
    names = {key: online.task_names.get(key, name) for key, name in own.task_names.items()}
    return names if len(set(names.values())) == len(names) else own.task_names


def instance_detail(context: ReadContext, row: AnyRow, *, with_inputs: bool = True) -> InstanceDetail:
    workflow = context.catalog.by_id[row.definition_id]
    zone = workflow.version.timetable.zone
    tasks = _tasks(context, row.id, zone)
    for key, called in _calls(context, row).items():
        tasks[key].called = called
    if with_inputs:
        _add_inputs(context, row.id, tasks)
    names = shown_names(context.history.version(workflow, row.version), workflow.version)
    runs = [_run_view(context, run, zone) for run in reads.runs(context.connection, row.id)]
    return InstanceDetail(
        **dict(instance_view(context, row)), runs=runs, tasks={names[key]: tasks[key] for key in names}
    )


def _run_view(context: ReadContext, run: AnyRow, zone: tzinfo) -> RunView:
    operation = None if run.operation_id is None else reads.operation(context.connection, run.operation_id)
    resumer = operation and find_resumer(context.connection, operation.id, run.created)
    return RunView(
        number=run.number,
        version=run.version,
        operation=run.operation_id,
        kind=operation.kind if operation else None,
        user=(resumer or operation.requested_by) if operation else None,
        origin=run.origin,
        params=from_json(run.params),
        started=optional_time(run.started, zone),
        ended=optional_time(run.ended, zone),
        state=run.state,
    )


def _calls(context: ReadContext, row: AnyRow) -> dict[str, SubWorkflowInstance]:
    """By the calling task's key."""
    workflow, calls = context.catalog.by_id[row.definition_id], {}
    if not any(node.is_call for node in context.history.version(workflow, row.version).nodes.values()):
        return {}
    instance = context.history.instance(workflow, InstanceKey(row.definition_id, row.period, row.scope))
    for task in (each for each in instance.tasks.values() if each.node.is_call) if instance else ():
        id_, period, scope = task.called
        for each in reads.instances_of(context.connection, id_, period, period, scope):
            if context.may_all("viewer", [id_]):
                calls[task.node.key] = SubWorkflowInstance(
                    space=each.space, workflow=each.name, id=each.id, state=each.state
                )
    return calls


def _tasks(context: ReadContext, instance_id: int, zone: tzinfo) -> dict[str, TaskView]:
    """By key."""
    tasks = {
        row.task: TaskView(
            state=row.state,
            cause=row.cause,
            stale=row.stale,
            attempts=row.attempts,
            queued=optional_time(row.queued if row.state == TaskState.QUEUED else None, zone),
            retry_at=optional_time(
                row.retry_at if row.state in (TaskState.RETRYING, TaskState.WAITING) else None, zone
            ),
            waiting_for=Deferral(*from_json(row.vigil)).reason
            if row.vigil and row.state == TaskState.WAITING
            else None,
            outputs=from_json(row.outputs),
        )
        for row in reads.tasks(context.connection, instance_id)
    }
    for row in reads.attempts(context.connection, instance_id):
        if row.task in tasks:
            tasks[row.task].history.append(_attempt_view(row, zone))
    return tasks


def _add_inputs(context: ReadContext, instance_id: int, tasks: dict[str, TaskView]) -> None:
    for row in reads.inputs(context.connection, instance_id):
        upstream = context.catalog.by_id[row.upstream_id].version
        task = upstream.task_names.get(row.upstream_task, row.upstream_task or None)
        if context.caller.sees(upstream) and (slot := upstream.timetable.unbounded.by_key(row.upstream_period)):
            tasks[row.task].inputs.append(planned(upstream, slot, InputView, task=task))


def _attempt_view(row: AnyRow, zone: tzinfo) -> AttemptView:
    return AttemptView(
        id=row.id,
        number=row.number,
        run=row.run,
        version=row.version,
        queue=row.queue or None,
        worker=worker_name(row),
        queued=time_in(zone, row.queued),
        started=time_in(zone, row.started),
        ended=optional_time(row.ended, zone),
        stopping=row.stopping,
        cause=row.cause,
        exit_code=row.exit_code,
        message=decode_message(row.message, row.message_code),
        rows_read=row.rows_read,
        rows_written=row.rows_written,
        rows_dirty=row.rows_dirty,
        params={name: text for name, (text, _) in from_json(row.resolved).items()},
    )
