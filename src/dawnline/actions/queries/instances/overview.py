"""An instance in its surroundings: its graph, its neighbours, and what it has read."""

from collections import defaultdict
from typing import Literal

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.common.responses import PlannedInstance, Time, View, optional_time, planned
from dawnline.actions.queries.instances.listing import (
    InstanceDetail,
    coming_detail,
    find_instance,
    instance_detail,
    is_to_come,
    shown_names,
)
from dawnline.core.state.dependencies import UpstreamState
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.model.definitions.task import Edge
from dawnline.store.queries import reads as queries
from dawnline.tasks.registry import task_type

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
    row = queries.instance(context.connection, call.instance_id)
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
        for each in queries.inputs(context.connection, row.id):
            readers[each.upstream_id, each.upstream_period, each.upstream_task, each.success].append(names[each.task])
        reads = []
        for (id_, period, key, success), tasks in sorted(readers.items()):
            upstream = context.catalog.by_id[id_].version
            if context.caller.sees(upstream) and (slot := upstream.timetable.unbounded.by_key(period)):
                now = context.history.outcome(InstanceKey(id_, period), key or None)
                task, state = upstream.task_names.get(key, key or None), now and now.instance_state
                change = _change(now, success)
                reads.append(planned(upstream, slot, InputRead, task=task, readers=tasks, state=state, change=change))
    return reads


def _change(now: UpstreamState | None, read: int) -> Change:
    if now is None:
        return "deleted" if read else "none"
    return "superseded" if now.success > read else "stale" if now.stale else "none"
