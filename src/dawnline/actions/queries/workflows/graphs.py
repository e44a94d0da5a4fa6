"""The graph of dependencies between workflows, and the graph of one workflow's tasks."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.queries.workflows import subgraphs
from dawnline.actions.queries.workflows.subgraphs import DayState, FullGraph, SubgraphNode, SubgraphQuery, VisibleGraph
from dawnline.core.state.states import TaskState
from dawnline.core.state.workflows import Catalog, LiveWorkflow, Version, WorkflowName
from dawnline.model.definitions.task import LABEL_TASK, Edge, Param, ParamType, SharedParam
from dawnline.model.fields import Date
from dawnline.store.queries import reads

Kind = Literal["success", "finished", "call", "dataset"]


class GraphQuery(SubgraphQuery):
    workflow: str | None = None
    """If empty, all online workflows of `space`."""


class WorkflowNode(SubgraphNode):
    space: str
    name: str
    description: str
    owner: str
    schedule: Localized | None
    tasks: int
    online: bool
    frozen: bool
    role: Role | None
    day: DayState | None


class WorkflowEdge(View):
    source: str
    target: str
    """The workflow that waits for the source, calls it, or is started by its dataset."""
    kind: Kind
    """For a dependency, its `when`."""
    offset: str | None
    task: str | None
    """The task of the source that is needed. Empty if all its tasks are needed."""
    dataset: str | None


class WorkflowGraph(View):
    focus: str | None
    nodes: list[WorkflowNode]
    edges: list[WorkflowEdge]
    omitted: int
    """The number of nodes that were left out because of `limit`."""


class _Link(NamedTuple):
    source: int
    kind: Kind
    offset: str | None = None
    task: str | None = None
    """The task's key."""
    dataset: str | None = None


def workflow_graph(app: AppContext, query: GraphQuery) -> WorkflowGraph:
    with app.read_context() as context:
        by_id, by_name = context.catalog.by_id, context.catalog.by_name
        links, graph = _links(context.catalog)
        visible = VisibleGraph(graph, lambda id_: context.caller.sees(by_id[id_].version))
        names = (WorkflowName(*each.partition("/")[::2]) for each in query.also)
        also = [by_name[name].id for name in names if name in by_name]
        focus = None if query.workflow is None else context.workflow(query.workflow, query.space)
        if focus:
            part = visible.around(focus.id, query, also)
        else:
            part = visible.among((each.id for each in context.visible(query.space) if each.online), query, also)
        days = subgraphs.day_states(context, [by_id[id_].version for id_ in part.nodes], query.date)
        return WorkflowGraph(
            focus=_reference(focus.version) if focus else None,
            nodes=[_node(context, by_id[id_], days.get(id_), visible.beyond(id_, part.nodes)) for id_ in part.nodes],
            edges=[
                _edge(by_id[link.source].version, by_id[id_].version, link)
                for id_ in part.nodes
                for link in links.get(id_, ())
                if link.source in part.nodes
            ],
            omitted=part.omitted,
        )


@lru_cache(maxsize=1)
def _links(catalog: Catalog) -> tuple[dict[int, list[_Link]], FullGraph[int]]:
    """Returns the links into each online workflow. Any change to a workflow makes a new catalog."""
    online = catalog.online_versions()
    writers: dict[tuple[str, str], list[int]] = {}
    for version in online:
        for task in version.spec.tasks.values() if version.may_write_datasets else ():
            for dataset in task.updates:
                writers.setdefault((version.name.space, dataset), []).append(version.workflow_id)
    links = {each.workflow_id: list(dict.fromkeys(_links_of(each, writers))) for each in online}
    return links, FullGraph((link.source, id_) for id_, own in links.items() for link in own if link.source != id_)


def _links_of(version: Version, writers: Mapping[tuple[str, str], list[int]]) -> Iterator[_Link]:
    for dependency in version.dependencies:
        source, task = version.upstream(dependency)
        yield _Link(source, dependency.when, dependency.offset, task)
    yield from (_Link(version.callee(node), "call") for node in version.nodes.values() if node.spec.calls)
    for dataset in version.spec.on_datasets.datasets if version.spec.on_datasets else ():
        yield from (_Link(each, "dataset", dataset=dataset) for each in writers.get((version.name.space, dataset), ()))


def _reference(version: Version) -> str:
    return "/".join(version.name)


def _node(
    context: ReadContext, workflow: LiveWorkflow, day: DayState | None, beyond: Mapping[str, int]
) -> WorkflowNode:
    version, spec = workflow.version, workflow.version.spec
    return WorkflowNode(
        id=_reference(version),
        space=version.name.space,
        name=version.name.name,
        description=spec.description,
        owner=spec.owner,
        schedule=spec.describe_schedule(with_anchor=False),
        tasks=len(spec.tasks),
        online=workflow.online,
        frozen=workflow.frozen,
        role=context.caller.role_on(version),
        day=day,
        **beyond,
    )


def _edge(source: Version, target: Version, link: _Link) -> WorkflowEdge:
    task = link.task and source.task_names.get(link.task, link.task)
    ends = {"source": _reference(source), "target": _reference(target)}
    return WorkflowEdge(**ends, kind=link.kind, offset=link.offset, task=task, dataset=link.dataset)


class TaskGraphQuery(SpaceRequest):
    workflow: str
    date: Date | None = None
    """The business date whose states are shown."""


class TaskGraphParam(View):
    type: ParamType
    value: str | None
    """The declared value. Empty if the value comes from the space or from a query."""
    description: str


class TaskGraphNode(View):
    name: str
    type: str
    after: dict[str, Edge]
    params: dict[str, TaskGraphParam]
    """The task's own parameters, without those of the workflow."""
    frozen: bool
    is_implied: bool
    """The task computes the label or reads parameters. It runs whenever a task that needs it runs."""
    state: TaskState | None
    stale: bool


class TaskGraph(View):
    role: Role | None
    online: bool
    params: dict[str, TaskGraphParam]
    tasks: list[TaskGraphNode]
    day: DayState | None
    """The state on the requested date. The tasks' states come from its `instance`."""


def inner_graph(app: AppContext, query: TaskGraphQuery) -> TaskGraph:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        version = workflow.version
        day = subgraphs.day_states(context, [version], query.date).get(workflow.id)
        rows = {row.task: row for row in reads.tasks(context.connection, day.instance)} if day else {}
    tasks = [
        TaskGraphNode(
            name=name,
            type=node.spec.type,
            after=node.spec.after,
            params=_params(node.spec.params),
            frozen=node.key in workflow.frozen_tasks,
            is_implied=name == LABEL_TASK or node.spec.is_internal,
            state=rows[node.key].state if node.key in rows else None,
            stale=node.key in rows and rows[node.key].stale,
        )
        for name, node in version.nodes.items()
    ]
    role = app.caller.role_on(version)
    return TaskGraph(role=role, online=workflow.online, params=_params(version.spec.params), tasks=tasks, day=day)


def _params(declared: Mapping[str, Param]) -> dict[str, TaskGraphParam]:
    def view(param: Param) -> TaskGraphParam:
        value = None if isinstance(param, SharedParam) else param.value
        return TaskGraphParam(type=param.type, value=value, description=param.description)

    return {name: view(param) for name, param in declared.items()}
