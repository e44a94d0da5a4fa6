"""What there is to filter workflows by, and what one of them consists of."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import PlannedInstance, View, planned
from dawnline.actions.queries.workflows.listing import (
    WorkflowTask,
    WorkflowView,
    drafted_workflows,
    task_view,
    unpublished_view,
    workflow_view,
)
from dawnline.actions.queries.workflows.versions import VersionQuery
from dawnline.model.dates.slots import Grain
from dawnline.model.definitions.task import Param, ParamType, SharedParam
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Date
from dawnline.store.queries import workflow_lists

_MAX_SLOTS = 1500


class SlotQuery(VersionQuery):
    date: Date


class WorkflowFolder(View):
    space: str
    path: str
    """Empty for workflows whose file has been pruned."""
    workflows: int
    """Not counting those of its sub-folders."""


class WorkflowFacets(View):
    folders: list[WorkflowFolder]
    owners: list[str]
    types: list[str]


class WorkflowParam(View):
    name: str
    task: str | None
    """The one that declares it, if the workflow does not."""
    type: ParamType
    description: str
    default: str | None
    query: str | None
    required: bool
    """A run is refused without a value for it."""


class WorkflowDetail(View):
    """Of the version that is online, or was last."""

    workflow: WorkflowView
    grain: Grain
    deadline: str | None
    tasks: list[WorkflowTask]
    params: list[WorkflowParam]


def workflow_facets(app: AppContext, query: SpaceRequest) -> WorkflowFacets:
    with app.read_context() as context:
        workflows, paths = context.visible(query.space), workflow_lists.paths_by_id(context.connection)
        drafted, _ = drafted_workflows(context, query.space)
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
            view = unpublished_view(context, version.name, workflow_lists.paths_by_id(context.connection)[workflow.id])
        else:
            row, holds = (
                workflow_lists.workflows(context.connection, ids)[workflow.id],
                workflow_lists.holds(context.connection, ids),
            )
            view = workflow_view(context, workflow, row, holds.get(workflow.id, []))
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
