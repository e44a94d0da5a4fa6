"""Shows one instance: its runs, tasks, attempts and neighbours, and the upstream instances that it has read."""

from collections import defaultdict
from datetime import tzinfo
from typing import Literal

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.common.responses import Localized, PlannedInstance, Time, View, optional_time, planned
from dawnline.actions.queries.instances import listing
from dawnline.actions.queries.instances.listing import InstanceView, find_instance
from dawnline.actions.queries.instances.why import RootCause, causes_for
from dawnline.actions.queries.row_views import AttemptFields, RunFields, attempt_values, from_row
from dawnline.core.state.dependencies import UpstreamState
from dawnline.core.state.instances import Deferral, InstanceKey
from dawnline.core.state.operations import OperationKind
from dawnline.core.state.states import Cause, InstanceState, Origin, TaskState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.errors import NotFoundError
from dawnline.messages import Message
from dawnline.model.definitions.task import Edge
from dawnline.store.queries import reads
from dawnline.store.queries.event_log import find_resumer
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.schema.stored_messages import decode_message
from dawnline.tasks.registry import task_type


class RunView(RunFields):
    kind: OperationKind | None
    """The kind of the operation."""
    origin: Origin | None


class AttemptView(AttemptFields):
    version: int
    stopping: Cause | None
    """Why the attempt was asked to stop, if it was."""
    message: Localized


class InputView(PlannedInstance):
    task: str | None


class SubWorkflowInstance(View):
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
    """When the task was queued, if it is still queued."""
    retry_at: Time | None = None
    waiting_for: str | None = None
    """The result of the last poll, while the task waits."""
    called: SubWorkflowInstance | None = None
    outputs: dict[str, str] = {}
    inputs: list[InputView] = []
    """The upstream instances and tasks that the task has read."""
    history: list[AttemptView] = []


class InstanceDetail(InstanceView):
    causes: list[RootCause] = []
    """What the instance is waiting for, if it has not ended."""
    runs: list[RunView] = []
    tasks: dict[str, TaskView]


def show_instance(app: AppContext, request: InstanceRequest) -> InstanceDetail:
    with app.read_context() as context:
        named, row = find_instance(context, request)
        if row is not None:
            detail = instance_detail(context, row)
        elif listing.is_upcoming(context, named):
            detail = upcoming_detail(named)
        else:
            name = named.workflow.version.name.name
            raise NotFoundError(Message("queries.not_run", workflow=name, when=request.when))
    if row is None or not row.over:
        detail.causes = causes_for(app, [named], request.space)
    return detail


def upcoming_detail(named: NamedInstance) -> InstanceDetail:
    tasks = {task: TaskView() for task in named.workflow.version.spec.tasks}
    return InstanceDetail(**dict(listing.upcoming_view(named)), tasks=tasks)


def shown_names(own: Version, online: Version) -> dict[str, str]:
    """Returns each task's current name by key, or the names in `own` if two tasks would share a name."""
    names = {key: online.task_names.get(key, name) for key, name in own.task_names.items()}
    return names if len(set(names.values())) == len(names) else own.task_names


def instance_detail(context: ReadContext, row: AnyRow, *, with_inputs: bool = True) -> InstanceDetail:
    workflow = context.catalog.by_id[row.definition_id]
    zone, version = workflow.version.timetable.zone, context.history.version(workflow, row.version)
    tasks = _tasks(context, row.id, zone)
    if any(node.is_call for node in version.nodes.values()):
        _add_calls(context, row, tasks)
    if with_inputs:
        _add_inputs(context, row.id, tasks)
    runs = [_run_view(context, run, zone) for run in reads.runs(context.connection, row.id)]
    by_name = {name: tasks[key] for key, name in shown_names(version, workflow.version).items()}
    return InstanceDetail(**dict(listing.instance_view(context, row)), runs=runs, tasks=by_name)


def _run_view(context: ReadContext, run: AnyRow, zone: tzinfo) -> RunView:
    operation = None if run.operation_id is None else reads.operation(context.connection, run.operation_id)
    resumer = operation and find_resumer(context.connection, operation.id, run.created)
    kind, user = (operation.kind, resumer or operation.requested_by) if operation else (None, None)
    return from_row(RunView, run, zone, operation=run.operation_id, kind=kind, user=user, params=from_json(run.params))


def _add_calls(context: ReadContext, row: AnyRow, tasks: dict[str, TaskView]) -> None:
    key = InstanceKey(row.definition_id, row.period, row.scope)
    instance = context.history.instance(context.catalog.by_id[key.workflow], key)
    for task in (each for each in instance.tasks.values() if each.node.is_call) if instance else ():
        id_, period, scope = task.called
        for each in reads.instances_of(context.connection, id_, period, period, scope):
            if context.may_all("viewer", [id_]):
                called = SubWorkflowInstance(space=each.space, workflow=each.name, id=each.id, state=each.state)
                tasks[task.node.key].called = called


def _tasks(context: ReadContext, instance_id: int, zone: tzinfo) -> dict[str, TaskView]:
    """Returns the tasks by key."""
    tasks = {}
    for row in reads.tasks(context.connection, instance_id):
        is_waiting = row.state == TaskState.WAITING
        tasks[row.task] = from_row(
            TaskView,
            row,
            zone,
            queued=optional_time(row.queued if row.state == TaskState.QUEUED else None, zone),
            retry_at=optional_time(row.retry_at if is_waiting or row.state == TaskState.RETRYING else None, zone),
            waiting_for=Deferral(*from_json(row.vigil)).reason if row.vigil and is_waiting else None,
            outputs=from_json(row.outputs),
        )
    for row in reads.attempts(context.connection, instance_id):
        if row.task in tasks:
            message = decode_message(row.message, row.message_code)
            tasks[row.task].history.append(from_row(AttemptView, row, zone, message=message, **attempt_values(row)))
    return tasks


def _add_inputs(context: ReadContext, instance_id: int, tasks: dict[str, TaskView]) -> None:
    for row in reads.inputs(context.connection, instance_id):
        upstream = context.catalog.by_id[row.upstream_id].version
        task = upstream.task_names.get(row.upstream_task, row.upstream_task or None)
        if context.caller.sees(upstream) and (slot := upstream.timetable.unbounded.by_key(row.upstream_period)):
            tasks[row.task].inputs.append(planned(upstream, slot, InputView, task=task))


Change = Literal["none", "superseded", "stale", "deleted"]


class TaskShape(View):
    type: str
    runs_nothing: bool
    description: str
    group: str
    after: dict[str, Edge]
    outputs: list[str]
    """The outputs that the task's script or query must produce."""
    frozen: bool


class CallingTask(PlannedInstance):
    id: int
    task: str


class InstanceOverview(PlannedInstance):
    instance: InstanceDetail | None
    """Without inputs and causes. Empty if the instance has not run and the timer will not run it."""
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
    """The caller's role for the workflow."""


class InputRead(PlannedInstance):
    task: str | None
    readers: list[str]
    """The tasks that read this input."""
    state: InstanceState | None
    change: Change
    """How the input has changed since it was read."""


def show_overview(app: AppContext, request: InstanceRequest) -> InstanceOverview:
    with app.read_context() as context:
        named, row = find_instance(context, request)
        workflow, slot, scope = named
        online = version = workflow.version
        if row is None:
            detail = upcoming_detail(named) if listing.is_upcoming(context, named) else None
        else:
            detail = instance_detail(context, row, with_inputs=False)
            version = context.history.version(workflow, row.version)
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
