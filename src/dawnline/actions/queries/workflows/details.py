"""Shows one workflow's tasks, parameters, events and schedule, and the values to filter workflows by."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from heapq import nlargest
from itertools import islice
from typing import get_args

from pydantic import Field, JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import Id, SpaceRequest, WorkflowSlotRequest
from dawnline.actions.common.responses import Page, PlannedInstance, Time, View, planned
from dawnline.actions.queries.instances.listing import InstanceView, instance_view, is_upcoming, upcoming_view
from dawnline.actions.queries.instances.operations import OperationView, operation_view
from dawnline.actions.queries.row_views import from_row
from dawnline.actions.queries.workflows import listing
from dawnline.actions.queries.workflows.listing import WorkflowTask, WorkflowView, task_view
from dawnline.actions.queries.workflows.versions import VersionQuery
from dawnline.core.state.operations import OperationKind
from dawnline.model.dates.slots import Grain
from dawnline.model.definitions.task import Param, ParamType, SharedParam
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Date
from dawnline.store.queries import event_log, operation_lists, reads, workflow_lists
from dawnline.store.schema.statements import from_json

_MAX_SLOTS = 1500
_BACKFILLS_SHOWN = 20


class SlotQuery(VersionQuery):
    date: Date


class WorkflowFolder(View):
    space: str
    path: str
    """Empty for workflows whose file has been pruned."""
    workflows: int
    """The number of workflows in the folder, without those in sub-folders."""


class WorkflowFacets(View):
    folders: list[WorkflowFolder]
    owners: list[str]
    types: list[str]


class WorkflowParam(View):
    name: str
    task: str | None
    """The task that declares the parameter. Empty if the workflow declares it."""
    type: ParamType
    description: str
    default: str | None
    query: str | None
    required: bool
    """A run is refused if this parameter has no value."""


class WorkflowDetail(View):
    """Describes the version that is online, or was online last."""

    workflow: WorkflowView
    grain: Grain
    deadline: str | None
    tasks: list[WorkflowTask]
    params: list[WorkflowParam]


def workflow_facets(app: AppContext, query: SpaceRequest) -> WorkflowFacets:
    with app.read_context() as context:
        workflows, paths = context.visible(query.space), workflow_lists.paths_by_id(context.connection)
        drafted, _ = listing.drafted_workflows(context, query.space)
    files = [(each.version.name.space, paths[each.id]) for each in workflows]
    files += ((name.space, path) for name, path in drafted.items())
    folders = Counter((space, path.rpartition("/")[0]) for space, path in files)
    specs = [each.version.spec for each in workflows]
    return WorkflowFacets(
        folders=[WorkflowFolder(space=key[0], path=key[1], workflows=folders[key]) for key in sorted(folders)],
        owners=sorted({spec.owner for spec in specs} - {""}),
        types=sorted({task.type for spec in specs for task in spec.tasks.values() if not task.is_internal}),
    )


def workflow_detail(app: AppContext, query: VersionQuery) -> WorkflowDetail:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        version, ids = workflow.version, [workflow.id]
        if version.is_draft:
            path = workflow_lists.paths_by_id(context.connection)[workflow.id]
            view = listing.unpublished_view(context, version.name, path)
        else:
            row = workflow_lists.workflows(context.connection, ids)[workflow.id]
            holds = workflow_lists.holds(context.connection, ids).get(workflow.id, [])
            view = listing.workflow_view(context, workflow, row, holds)
        draft = workflow_lists.draft(context.connection, version.name.space, view.path)
        shared = context.space(version.name.space).for_environment(context.environment).params
    view.edited = draft is not None and draft.is_edited
    return WorkflowDetail(
        workflow=view,
        grain=version.timetable.grain,
        deadline=version.spec.deadline,
        tasks=[task_view(workflow, name) for name in version.spec.tasks],
        params=list(_params(version.spec, shared)),
    )


def slots_of_date(app: AppContext, query: SlotQuery) -> list[PlannedInstance]:
    with app.read_context() as context:
        version = context.workflow(query.workflow, query.space).version
    return [planned(version, slot) for slot in islice(version.timetable.between(query.date, query.date), _MAX_SLOTS)]


def _params(spec: Workflow, shared: Mapping[str, str]) -> Iterator[WorkflowParam]:
    def view(name: str, param: Param, task: str | None) -> WorkflowParam:
        default = shared.get(name, param.value) if isinstance(param, SharedParam) else param.value
        users = [task] if task else (each for each, its in spec.tasks.items() if name not in its.params)
        lacking = (each for each in users if not spec.tasks[each].disabled and name not in spec.output_sources(each))
        return WorkflowParam(
            name=name,
            task=task,
            type=param.type,
            description=param.description,
            default=default,
            query=param.query,
            required=default is None and param.query is None and any(lacking),
        )

    yield from (view(name, param, None) for name, param in spec.params.items())
    for task, its in spec.tasks.items():
        if not its.is_internal:
            yield from (view(name, param, task) for name, param in its.params.items())


class EventQuery(WorkflowSlotRequest):
    """Without a date, selects user actions on the workflow and its operations. With a date, that instance's events."""

    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=5000)


class EventView(View):
    time: Time
    user: str | None
    """Empty for an action of the scheduler."""
    kind: str
    bizdate: date | None
    slot: Time | None
    operation: int | None
    detail: dict[str, JsonValue]


class ScheduleQuery(VersionQuery):
    count: int = Field(default=10, ge=1, le=1000)
    """The number of past slots to show, and also the number of future slots."""


class ScheduleEntry(PlannedInstance):
    instance: InstanceView | None
    """Empty if the instance has not run and the timer will not run it."""


class SchedulePlan(View):
    past: list[ScheduleEntry]
    coming: list[ScheduleEntry]
    operations: list[OperationView]
    """The latest operations whose plan has an instance of the workflow."""


def list_events(app: AppContext, query: EventQuery) -> Page[EventView]:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        named = [] if query.when is None else context.at(workflow, query)
        periods = (named[0].slot.key, named[-1].slot.key) if named else None
        rows = event_log.of_workflow(context.connection, workflow.id, periods, query.after, query.limit)
        if not named:
            steered = event_log.of_workflow_operations(context.connection, workflow.id, query.after, query.limit)
            rows = nlargest(query.limit, [*rows, *steered], key=lambda row: row.sequence)
        resumers = {row.sequence: _resumer(context, row) for row in rows}
    timetable, views = workflow.version.timetable, []
    for row in rows:
        detail = from_json(row.detail)
        if row.definition_id is None:
            detail |= {"by": row.operation_id, "operation_kind": row.operation_kind}
        elif resumers[row.sequence]:
            detail["resumed"] = True
        if not context.caller.sees(workflow.version.name.space):
            detail.pop("path", None)  # The path of a late forecast names other workflows of the space.
        if named and detail.get("adhoc") != (query.id if named[0].scope else None):
            continue
        slot = None if row.period is None else timetable.unbounded.by_key(row.period)
        when = {"bizdate": slot.bizdate if slot else None, "slot": slot.at.isoformat() if slot else None}
        user, operation = resumers[row.sequence] or row.actor, detail.pop("by", None if row.actor else row.operation_id)
        views.append(from_row(EventView, row, timetable.zone, user=user, operation=operation, detail=detail, **when))
    return Page(items=views, next=rows[-1].sequence if len(rows) == query.limit else None)


def _resumer(context: ReadContext, row: reads.AnyRow) -> str | None:
    """Finds who resumed an operation. Its steps are recorded under the user who submitted it, even after a resume."""
    operation = from_json(row.detail).get("by") if row.kind in get_args(OperationKind) else None
    return event_log.find_resumer(context.connection, operation, row.time) if operation else None


def schedule_plan(app: AppContext, query: ScheduleQuery) -> SchedulePlan:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        timetable = workflow.version.timetable
        latest = timetable.latest(context.now)
        past = list(islice(timetable.preceding(latest.key + 1), query.count))[::-1] if latest else []
        slots = past + list(islice(timetable.after(context.now), query.count))
        rows = reads.instances_of(context.connection, workflow.id, slots[0].key, slots[-1].key) if slots else []
        views = {row.period: instance_view(context, row) for row in rows}
        for named in (NamedInstance(workflow, slot) for slot in slots if slot.key not in views):
            if is_upcoming(context, named):
                views[named.slot.key] = upcoming_view(named)
        entries = [planned(workflow.version, slot, ScheduleEntry, instance=views.get(slot.key)) for slot in slots]
        rows = operation_lists.operations(context.connection, None, _BACKFILLS_SHOWN, workflow.id, context.caller.scope)
    operations = [operation_view(row, context.now) for row in rows]
    return SchedulePlan(past=entries[: len(past)], coming=entries[len(past) :], operations=operations)
