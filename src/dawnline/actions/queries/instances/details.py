"""Shows one instance: its runs, tasks and attempts, its neighbours, and the upstream instances that it has read."""

from collections import defaultdict
from datetime import tzinfo
from typing import Literal

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.common.responses import (
    Localized,
    PlannedInstance,
    Time,
    View,
    optional_time,
    planned,
    time_in,
)
from dawnline.actions.queries.instances.listing import (
    InstanceView,
    coming_view,
    find_instance,
    instance_view,
    is_to_come,
    worker_name,
)
from dawnline.actions.queries.instances.why import RootCause, causes_for
from dawnline.core.state.dependencies import UpstreamState
from dawnline.core.state.instances import Deferral, InstanceKey
from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import Cause, InstanceState, Origin, TaskState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.errors import NotFoundError
from dawnline.model.definitions.task import Edge
from dawnline.store.queries import reads
from dawnline.store.queries.event_log import find_resumer
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message
from dawnline.tasks.registry import task_type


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


def coming_detail(named: NamedInstance) -> InstanceDetail:
    tasks = {task: TaskView() for task in named.workflow.version.spec.tasks}
    return InstanceDetail(**dict(coming_view(named)), tasks=tasks)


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


Change = Literal["none", "superseded", "stale", "deleted"]


class TaskShape(View):
    """A task as its version defines it."""

    type: str
    runs_nothing: bool
    description: str
    group: str
    after: dict[str, Edge]
    outputs: list[str]
    """Those that its script or its query must give."""
    frozen: bool


class CallingTask(PlannedInstance):
    id: int
    task: str


class InstanceOverview(PlannedInstance):
    instance: InstanceDetail | None
    """Without inputs and causes. Empty if it has not run and the timer will not run it."""
    shapes: dict[str, TaskShape]
    data_start: Time
    data_end: Time
    deadline: Time | None
    previous: PlannedInstance | None
    next: PlannedInstance | None
    called_by: CallingTask | None
    online_version: int | None
    """Empty while its workflow is offline."""
    role: Role | None
    """The caller's for its workflow."""


class InputRead(PlannedInstance):
    task: str | None
    readers: list[str]
    """The tasks that read it."""
    state: InstanceState | None
    change: Change
    """What has become of it since it was read."""


def show_overview(app: AppContext, request: InstanceRequest) -> InstanceOverview:
    with app.read_context() as context:
        named, row = find_instance(context, request)
        workflow, slot, scope = named
        online = version = workflow.version
        if row is None:
            detail = coming_detail(named) if is_to_come(context, named) else None
        else:
            detail, version = (
                instance_detail(context, row, with_inputs=False),
                context.history.version(workflow, row.version),
            )
        before = None if scope else next(online.timetable.preceding(slot.key), None)
        after = None if scope else next(online.timetable.following(slot.key), None)
        return planned(
            online,
            slot,
            InstanceOverview,
            instance=detail,
            shapes=_shapes(workflow, version),
            data_start=slot.start.isoformat(),
            data_end=slot.end.isoformat(),
            deadline=None if scope else optional_time(online.deadline(slot), online.timetable.zone),
            previous=before and planned(online, before),
            next=after and planned(online, after),
            called_by=_calling_task(context, named),
            online_version=online.number if workflow.online else None,
            role=context.caller.role_on(online),
        )


def _shapes(workflow: LiveWorkflow, version: Version) -> dict[str, TaskShape]:
    names = shown_names(version, workflow.version)
    return {
        names[node.key]: TaskShape(
            type=node.spec.type,
            runs_nothing=task_type(node.spec.type).runs_nothing,
            description=node.spec.description,
            group=node.spec.group,
            after={names[version.task_key(parent)]: edge for parent, edge in node.spec.after.items()},
            outputs=node.spec.own_outputs,
            frozen=node.key in workflow.frozen_tasks,
        )
        for node in version.nodes.values()
    }


def _calling_task(context: ReadContext, named: NamedInstance) -> CallingTask | None:
    if (call := named.key.call) is None:
        return None
    row = reads.instance(context.connection, call.instance_id)
    if row is None or not context.may_all("viewer", [row.definition_id]):
        return None
    workflow, slot, _ = context.of_row(row)
    names = shown_names(context.history.version(workflow, row.version), workflow.version)
    return planned(workflow.version, slot, CallingTask, id=row.id, task=names.get(call.task_key, call.task_key))


def list_reads(app: AppContext, request: InstanceRequest) -> list[InputRead]:
    with app.read_context() as context:
        named, row = find_instance(context, request)
        if row is None:
            return []
        names = shown_names(context.history.version(named.workflow, row.version), named.workflow.version)
        readers = defaultdict(list)
        for each in reads.inputs(context.connection, row.id):
            readers[each.upstream_id, each.upstream_period, each.upstream_task, each.success].append(names[each.task])
        inputs = []
        for (id_, period, key, success), tasks in sorted(readers.items()):
            upstream = context.catalog.by_id[id_].version
            if context.caller.sees(upstream) and (slot := upstream.timetable.unbounded.by_key(period)):
                now = context.history.outcome(InstanceKey(id_, period), key or None)
                task, state = upstream.task_names.get(key, key or None), now and now.instance_state
                change = _change(now, success)
                inputs.append(planned(upstream, slot, InputRead, task=task, readers=tasks, state=state, change=change))
    return inputs


def _change(now: UpstreamState | None, read: int) -> Change:
    if now is None:
        return "deleted" if read else "none"
    return "superseded" if now.success > read else "stale" if now.stale else "none"
