"""Puts versions online, takes workflows offline, freezes them, and switches their timers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby

from pydantic import Field

from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext, require_online
from dawnline.actions.common.requests import Confirmable, SpaceRequest, check_confirmed
from dawnline.actions.common.responses import PlannedInstance, Time, View, planned
from dawnline.actions.publishing import activation
from dawnline.actions.publishing.activation import ActivationRequest, ActivationResult
from dawnline.actions.publishing.publish import WorkflowChange, change_of
from dawnline.actions.queries.workflows.listing import next_slot
from dawnline.actions.queries.workflows.versions import find_version
from dawnline.actions.runs.kill import delete_with_logs
from dawnline.core.planning.request_kinds import WorkflowPart
from dawnline.core.rules.workflows.lifecycle import readers_of
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.commands.publishing import (
    Activation,
    FreezeWorkflows,
    ReadFreezeStatus,
    SwitchTimer,
    UnfreezeWorkflows,
)
from dawnline.errors import ForbiddenError, InputError
from dawnline.messages import Message
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing


class WorkflowsRequest(SpaceRequest):
    workflows: list[str] = Field(min_length=1)


class OnlineRequest(WorkflowsRequest, ActivationRequest, Confirmable):
    version: int | None = Field(default=None, ge=1)
    """The version to put online. The default is the latest version."""
    previous: bool = False
    """Roll back. Without `version`, this selects the earlier version that was online last."""


class OfflineRequest(WorkflowsRequest, Confirmable):
    force: bool = False
    """Let dependent online workflows run without this workflow while it is offline."""
    delete: bool = False
    """Also delete the workflows' instances and their logs."""


class UnfreezeRequest(WorkflowsRequest, Confirmable):
    """Each name is `WORKFLOW`, or `WORKFLOW:TASK` for one task."""

    skip_held: bool = False
    """Cancel the instances that the freeze has held."""


class TimerRequest(WorkflowsRequest):
    on: bool


class TimerView(View):
    workflow: str
    on: bool
    switched: bool
    """Whether the timer differs from the setting in the online version."""
    next_slot: Time | None


class CutDependency(View):
    """A dependency that is not waited for while its upstream is offline. Both are `space/name`."""

    reader: str
    upstream: str


class LifecycleResult(ActivationResult):
    changes: list[WorkflowChange]
    deleted: int = 0
    """The number of deleted instances."""
    cut: list[CutDependency] = []
    digest: str | None = None
    """Set only for a dry run."""


class UnfrozenInstance(PlannedInstance):
    state: InstanceState


class FreezeResult(View):
    workflows: list[str]
    instances: list[UnfrozenInstance] = []
    """The instances that were frozen, each with its new state."""
    still_frozen: list[str] = []
    """The parts of those workflows that stay frozen, as `WORKFLOW` or `WORKFLOW:TASK`."""
    operations: list[int] = []
    """The operations that have pending steps in those workflows. They continue, even with `skip_held`."""
    digest: str | None = None
    """Set only for a dry run, whose `instances` are still frozen."""


def put_online(app: AppContext, request: OnlineRequest) -> LifecycleResult:
    with app.publishing:
        with app.read_context() as context:
            workflows = context.workflows(request.workflows, request.space, "developer")
            if request.version is not None and len(workflows) > 1:
                raise InputError(Message("publishing.version_of_one_workflow"))
            versions = []
            for workflow in workflows:
                number = _previous(context, workflow, request.version) if request.previous else request.version
                if (version := find_version(context, workflow, number)) is not context.catalog.online(workflow.id):
                    versions.append(version)
            versions.sort(key=lambda each: each.name.space)
            digest = check_confirmed(request, ((each.workflow_id, each.number) for each in versions))
            trust_checks.check_versions(context, versions)
            after = replace(context, catalog=context.catalog.with_online(versions))
            spaces, read = reads.spaces(context.connection), partial(publishing.read_blob, context.connection)
            for space, group in groupby(versions, lambda each: each.name.space):
                own = list(group)
                definitions, ids = {each.name.name: each.definition for each in own}, {each.workflow_id for each in own}
                activation.check_together(after, spaces[space], definitions, read, ids, are_stored=True)
        answer = activation.activate(app, Activation(online=versions), request)
    return LifecycleResult(**dict(answer), changes=[change_of(each, "online") for each in versions], digest=digest)


def _previous(context: ReadContext, workflow: LiveWorkflow, named: int | None) -> int:
    require_online(workflow)
    name, current = workflow.version.name.name, workflow.version.number
    if named is not None:
        if named >= current:
            raise InputError(Message("publishing.rollback_not_earlier", name=name, current=current))
        return named
    earlier = [row for row in reads.versions(context.connection, workflow.id) if row.number < current and row.online_at]
    if not earlier:
        code = "publishing.no_earlier_online" if current > 1 else "publishing.no_earlier_version"
        raise InputError(Message(code, name=name, current=current))
    # Do not use the highest number, which may be the version that the last rollback took offline.
    number: int = max(earlier, key=lambda row: (row.online_at, row.number)).number
    return number


def take_offline(app: AppContext, request: OfflineRequest) -> LifecycleResult:
    with app.publishing:
        with app.read_context() as context:
            workflows = context.workflows(request.workflows, request.space, "developer")
            deleted = {each.id for each in workflows if request.delete}
            change = Activation(offline=[each.id for each in workflows if each.online], must_be_idle=deleted)
            edges = readers_of(context.catalog, change.offline)
            if not request.force:
                activation.refuse_needed(context, change)
            elif not context.may_all("developer", (reader.workflow_id for reader, _ in edges)):
                raise ForbiddenError(Message("publishing.cuts_foreign_dependency"))
        cut_ids = sorted((reader.workflow_id, upstream.workflow_id) for reader, upstream in edges)
        digest = check_confirmed(request, (*change.offline, *cut_ids, *sorted(_instance_keys(app, deleted))))
        activation.activate(app, change, ActivationRequest(dry_run=request.dry_run))
        keys = _instance_keys(app, deleted)  # Read them again: the timer may have just created another instance.
        if not request.dry_run:
            delete_with_logs(app, keys)
    changes = [change_of(each.version, "offline") for each in workflows if each.online]
    result = LifecycleResult(changes=changes, deleted=len(keys), digest=digest)
    for reader, upstream in edges:
        result.cut.append(cut := CutDependency(reader="/".join(reader.name), upstream="/".join(upstream.name)))
        result.warnings.append(Message("publishing.dependency_cut", reader=cut.reader, upstream=upstream.name.name))
    return result


def _instance_keys(app: AppContext, workflows: Iterable[int]) -> list[InstanceKey]:
    with app.database.connect() as connection:
        return [key for id_ in sorted(workflows) for key in reads.instance_keys(connection, id_)]


def switch_timer(app: AppContext, request: TimerRequest) -> list[TimerView]:
    with app.read_context() as context:
        ids = [each.id for each in context.workflows(request.workflows, request.space, "operator")]
    return [
        TimerView(
            workflow=each.version.name.name,
            on=each.fires,
            switched=each.timer is not None,
            next_slot=next_slot(each.version, context.now) if each.online and each.fires else None,
        )
        for each in app.engine.execute(SwitchTimer(ids, request.on, app.caller.name))
    ]


def freeze(app: AppContext, request: WorkflowsRequest) -> FreezeResult:
    app.engine.execute(FreezeWorkflows(_parts(app, request), app.caller.name))
    return FreezeResult(workflows=request.workflows)


def unfreeze(app: AppContext, request: UnfreezeRequest) -> FreezeResult:
    parts = _parts(app, request)
    status = app.engine.ask(ReadFreezeStatus(parts))
    digest = check_confirmed(request, sorted(status.instances))
    if not request.dry_run:
        confirmed = set(status.instances) if request.confirmed else None
        status = app.engine.execute(UnfreezeWorkflows(parts, app.caller.name, request.skip_held, confirmed))
    result = FreezeResult(workflows=request.workflows, operations=status.operations, digest=digest)
    for version, slot, state in status.instances.values():
        result.instances.append(planned(version, slot, UnfrozenInstance, state=state))
    for workflow in status.workflows:
        name, tasks = workflow.version.name.name, workflow.version.task_names
        frozen_tasks = [f"{name}:{task}" for key, task in tasks.items() if key in workflow.frozen_tasks]
        result.still_frozen += [name] if workflow.frozen else frozen_tasks
    return result


def _parts(app: AppContext, request: WorkflowsRequest) -> list[WorkflowPart]:
    with app.read_context() as context:
        return list(dict.fromkeys(context.part(each, request.space, role="operator") for each in request.workflows))
